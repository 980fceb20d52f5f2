/* Runs softmax on a few shapes through the subgraph API, and prints each one's speed and error. */
#include <math.h>
#include <smxpack.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* A tensor of outer x channels x inner, normalised over the channels. */
struct example {
  const char* name;
  size_t dims[3];
};

static void check(enum smx_status status) {
  if (status == smx_status_success) return;
  fprintf(stderr, "SMXPACK: %s\n", smx_last_error());
  exit(EXIT_FAILURE);
}

/* All that a program needs: describe the graph, make a runtime from it, and give that the buffers. */
static smx_runtime_t create_softmax(const size_t dims[3], float* logits, float* probabilities) {
  enum { input_id, output_id, num_ids };
  const struct smx_external_value buffers[num_ids] = {{input_id, logits}, {output_id, probabilities}};
  smx_subgraph_t subgraph = NULL;
  smx_runtime_t runtime = NULL;
  uint32_t id = 0;

  check(smx_create_subgraph(num_ids, 0, &subgraph));
  check(smx_define_tensor_value(subgraph, smx_datatype_fp32, 3, dims, NULL, input_id, SMX_VALUE_FLAG_EXTERNAL_INPUT,
                                &id));
  check(smx_define_tensor_value(subgraph, smx_datatype_fp32, 3, dims, NULL, output_id, SMX_VALUE_FLAG_EXTERNAL_OUTPUT,
                                &id));
  check(smx_define_softmax_nd(subgraph, /*axis=*/1, input_id, output_id, 0));
  check(smx_create_runtime(subgraph, &runtime));
  check(smx_delete_subgraph(subgraph));
  check(smx_setup_runtime(runtime, num_ids, buffers));
  return runtime;
}

/* The time of one invocation, from the first batch that is long enough for the clock. */
static double seconds_per_run(smx_runtime_t runtime) {
  for (int runs = 1;; runs *= 2) {
    const clock_t start = clock();
    for (int i = 0; i < runs; ++i) check(smx_invoke_runtime(runtime));
    const double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    if (seconds >= 0.02) return seconds / runs;
  }
}

/* The largest distance from a softmax computed in double, in units in the last place of a float. */
static double largest_error(const size_t dims[3], const float* logits, const float* probabilities) {
  const size_t channels = dims[1], inner = dims[2];
  double largest = 0;
  for (size_t row = 0; row < dims[0] * inner; ++row) {
    const size_t first = row / inner * channels * inner + row % inner, end = first + channels * inner;
    double sum = 0;
    for (size_t i = first; i < end; i += inner) sum += exp((double)logits[i]);
    for (size_t i = first; i < end; i += inner) {
      const double exact = exp((double)logits[i]) / sum;
      const double error = fabs(probabilities[i] - exact) / ldexp(1, ilogb(exact) - 23);
      largest = isnan(error) ? INFINITY : fmax(largest, error);
    }
  }
  return largest;
}

/* Prints one line of the table, and returns its error. */
static double run(const struct example* example) {
  const size_t* dims = example->dims;
  const size_t count = dims[0] * dims[1] * dims[2];
  float* logits = malloc(2 * count * sizeof(float));
  if (logits == NULL) {
    perror("malloc");
    exit(EXIT_FAILURE);
  }
  float* probabilities = logits + count;
  for (size_t i = 0; i < count; ++i) logits[i] = 20 * ((float)rand() / (float)RAND_MAX) - 10;

  smx_runtime_t runtime = create_softmax(dims, logits, probabilities);
  const double seconds = seconds_per_run(runtime);
  const double error = largest_error(dims, logits, probabilities);
  printf("%-22s %5zu x %6zu x %5zu %12.2f %15.2f %11.1f\n", example->name, dims[0], dims[1], dims[2], seconds * 1e6,
         (double)count / seconds * 1e-9, error);

  check(smx_delete_runtime(runtime));
  free(logits);
  return error;
}

int main(void) {
  static const struct example examples[] = {
      {"digit classifier", {1024, 10, 1}}, {"attention, 128 keys", {1536, 128, 1}}, {"image classifier", {64, 1000, 1}},
      {"language model", {1, 151936, 1}},  {"segmentation (NCHW)", {1, 21, 16384}},
  };
  printf("SMXPACK is using %s. f32 softmax on one thread:\n\n", smx_isa_name());
  printf("%-22s %22s %12s %15s %11s\n", "", "shape (axis 1)", "microseconds", "elements per ns", "error (ULP)");
  double largest = 0;
  for (size_t i = 0; i < sizeof(examples) / sizeof(examples[0]); ++i) largest = fmax(largest, run(&examples[i]));
  /* The library promises 8 ULP. */
  return largest <= 8 ? EXIT_SUCCESS : EXIT_FAILURE;
}
