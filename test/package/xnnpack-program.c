/* A program for XNNPACK's 2022 interface. The package suite builds it as it is, and again with the prefix and header
 * renamed, and compares what the two print: one result a line, with the difference that it may show. */
#include <stdio.h>
#include <stdlib.h>
#include <xnnpack.h>

enum { ROWS = 5, CHANNELS = 37, STRIDE = 40, SIZE = ROWS * STRIDE + XNN_EXTRA_BYTES };

#define CHECK(call)                           \
  do {                                        \
    if ((call) != xnn_status_success) {       \
      fprintf(stderr, "failed: %s\n", #call); \
      exit(EXIT_FAILURE);                     \
    }                                         \
  } while (0)

static void print_floats(const float* values) {
  for (int i = 0; i < ROWS * CHANNELS; ++i) printf("%.9g %.9g\n", values[i], values[i] * 1e-5);
}

static void run_float_operator(const float* logits, pthreadpool_t pool) {
  float probabilities[SIZE];
  xnn_operator_t op = NULL;
  CHECK(xnn_create_softmax_nc_f32(CHANNELS, STRIDE, CHANNELS, 0, &op));
  CHECK(xnn_setup_softmax_nc_f32(op, ROWS, logits, probabilities, pool));
  CHECK(xnn_run_operator(op, pool));
  CHECK(xnn_delete_operator(op));
  print_floats(probabilities);
}

static void run_quantized_operator(const uint8_t* codes) {
  uint8_t probabilities[SIZE];
  xnn_operator_t op = NULL;
  CHECK(xnn_create_softmax_nc_qu8(CHANNELS, STRIDE, CHANNELS, 0.0625F, 0, 1.0F / 256, 0, &op));
  CHECK(xnn_setup_softmax_nc_qu8(op, ROWS, codes, probabilities, NULL));
  CHECK(xnn_run_operator(op, NULL));
  CHECK(xnn_delete_operator(op));
  for (int i = 0; i < ROWS * CHANNELS; ++i) printf("%d 1\n", probabilities[i]);
}

static void run_subgraph(float* logits, pthreadpool_t pool) {
  const size_t dims[] = {ROWS, CHANNELS};
  float probabilities[SIZE];
  const struct xnn_external_value buffers[] = {{0, logits}, {1, probabilities}};
  xnn_subgraph_t graph = NULL;
  xnn_runtime_t runtime = NULL;
  uint32_t input = 0, middle = 0, output = 0;
  CHECK(xnn_create_subgraph(2, 0, &graph));
  CHECK(xnn_define_tensor_value(graph, xnn_datatype_fp32, 2, dims, NULL, 0, XNN_VALUE_FLAG_EXTERNAL_INPUT, &input));
  CHECK(xnn_define_tensor_value(graph, xnn_datatype_fp32, 2, dims, NULL, XNN_INVALID_VALUE_ID, 0, &middle));
  CHECK(xnn_define_tensor_value(graph, xnn_datatype_fp32, 2, dims, NULL, 1, XNN_VALUE_FLAG_EXTERNAL_OUTPUT, &output));
  CHECK(xnn_define_softmax(graph, input, middle, 0));
  CHECK(xnn_define_softmax(graph, middle, output, 0));
  CHECK(xnn_create_runtime_v2(graph, pool, XNN_FLAG_YIELD_WORKERS, &runtime));
  CHECK(xnn_delete_subgraph(graph));
  CHECK(xnn_setup_runtime(runtime, 2, buffers));
  CHECK(xnn_invoke_runtime(runtime));
  CHECK(xnn_delete_runtime(runtime));
  print_floats(probabilities);
}

int main(void) {
  uint8_t codes[SIZE];
  float logits[SIZE];
  for (int i = 0; i < SIZE; ++i) {
    codes[i] = (uint8_t)(i * i * 7 + i * 31);
    logits[i] = (float)codes[i] / 19 - 6;
  }
  CHECK(xnn_initialize(NULL));
  pthreadpool_t pool = pthreadpool_create(2);
  run_float_operator(logits, pool);
  run_quantized_operator(codes);
  run_subgraph(logits, pool);
  pthreadpool_destroy(pool);
  CHECK(xnn_deinitialize());
  return EXIT_SUCCESS;
}
