/* A program with one softmax, for measuring flash. SOFTMAX names the call; without it the program has none. */
#include <smxpack-bare-metal.h>

int main(void) {
#ifdef SOFTMAX
  static float values[10];
  const size_t dims[] = {10};
  const struct smx_input input = {.datatype = smx_datatype_fp32, .num_dims = 1, .dims = dims, .data = values};
  const struct smx_output output = {.datatype = smx_datatype_fp32, .num_dims = 1, .dims = dims, .data = values};
  return SOFTMAX(&input, &output, -1, 0) != smx_status_success || values[9] < 0.0999F || values[9] > 0.1001F;
#else
  return 0;
#endif
}
