// The WebAssembly module's entry point. It takes plain numbers, so that JavaScript need not lay out structs.
#include <stdbool.h>

#include "smxpack.h"

// Normalises dense outer x channels x inner floats of `element_size` bytes over the channels.
enum smx_status softmax(size_t element_size, const void* x, void* y, size_t outer, size_t channels, size_t inner,
                        bool is_log, bool masked_rows_nan, double temperature) {
  const enum smx_datatype type = element_size == sizeof(double) ? smx_datatype_fp64 : smx_datatype_fp32;
  const size_t dims[] = {outer, channels, inner};
  const struct smx_input input = {.datatype = type, .num_dims = 3, .dims = dims, .data = x};
  const struct smx_output output = {.datatype = type, .num_dims = 3, .dims = dims, .data = y};
  const struct smx_softmax_options options = {
      .flags = (is_log ? SMX_FLAG_LOG : 0) | (masked_rows_nan ? SMX_FLAG_MASKED_ROWS_NAN : 0),
      .temperature = temperature};
  return smx_softmax(&input, &output, 1, &options, NULL);
}

// The library reads SMX_MAX_ISA. A module has no environment, and the C library's getenv would import one from WASI.
char* getenv(const char* name) {
  (void)name;
  return NULL;
}
