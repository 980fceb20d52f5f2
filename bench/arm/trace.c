/* Runs one f32 softmax operator of SMXPACK and one of XNNPACK for each ROWS CHANNELS pair of arguments, between calls
 * to mark(). scripts/estimate-arm.py cuts an emulator's trace at those calls. */
#include <math.h>
#include <smxpack.h>
#include <stdio.h>
#include <stdlib.h>
#include <xnnpack.h>

enum { kCapacity = 1 << 16 };
static float logits[kCapacity + XNN_EXTRA_BYTES], ours[kCapacity], theirs[kCapacity + XNN_EXTRA_BYTES];

__attribute__((noinline)) static void mark(void) { __asm__ volatile("" ::: "memory"); }

static void require(int condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "failed: %s\n", what);
  exit(EXIT_FAILURE);
}
#define REQUIRE(condition) require(condition, #condition)

static void trace(size_t rows, size_t channels) {
  REQUIRE(rows * channels <= kCapacity);
  for (size_t i = 0; i < rows * channels; ++i) logits[i] = (float)(i * 37 % 101) / 8 - 6;
  smx_operator_t smx = NULL;
  xnn_operator_t xnn = NULL;
  REQUIRE(smx_create_softmax_nc_f32(channels, channels, channels, 0, &smx) == smx_status_success);
  REQUIRE(xnn_create_softmax_nc_f32(channels, channels, channels, 0, &xnn) == xnn_status_success);
  REQUIRE(smx_setup_softmax_nc_f32(smx, rows, logits, ours, NULL) == smx_status_success);
  REQUIRE(xnn_setup_softmax_nc_f32(xnn, rows, logits, theirs, NULL) == xnn_status_success);
  mark();
  smx_run_operator(smx, NULL);
  mark();
  xnn_run_operator(xnn, NULL);
  mark();
  for (size_t i = 0; i < rows * channels; ++i) REQUIRE(ours[i] > 0 && fabsf(ours[i] - theirs[i]) < 1e-4F * ours[i]);
  smx_delete_operator(smx);
  xnn_delete_operator(xnn);
}

int main(int argc, char** argv) {
  REQUIRE(xnn_initialize(NULL) == xnn_status_success);
  for (int i = 1; i + 1 < argc; i += 2) trace(strtoul(argv[i], NULL, 10), strtoul(argv[i + 1], NULL, 10));
  return EXIT_SUCCESS;
}
