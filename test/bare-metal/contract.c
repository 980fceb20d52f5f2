/* The contract on a microcontroller, against a reference in double precision. GoogleTest does not run there. */
#include <float.h>
#include <math.h>
#include <smxpack-bare-metal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kCapacity = 70000, kGuard = 0xA5, kStackLimit = 1024 };
enum { kLog = SMX_FLAG_LOG, kMaskedNan = SMX_FLAG_MASKED_ROWS_NAN, kNanZero = SMX_FLAG_NAN_ROWS_ZERO };

#define CHECK(condition, ...)                            \
  do {                                                   \
    if (condition) break;                                \
    printf("line %d: " #condition " fails: ", __LINE__); \
    printf(__VA_ARGS__);                                 \
    puts("");                                            \
    exit(EXIT_FAILURE);                                  \
  } while (false)

struct type {
  const char* name;
  enum smx_datatype datatype;
  size_t size;
  /* For floats: the significand's bits, the least normal exponent, and the bound in ULP. */
  int precision, lowest_exponent, bound;
};
static const struct type kF32 = {"f32", smx_datatype_fp32, 4, 24, -126, 8},
                         kF16 = {"f16", smx_datatype_fp16, 2, 11, -14, 1},
                         kBf16 = {"bf16", smx_datatype_bf16, 2, 8, -126, 1},
                         kQs8 = {"qs8", smx_datatype_qint8, 1, 0, 0, 1},
                         kQu8 = {"qu8", smx_datatype_quint8, 1, 0, 0, 1};
static const struct type* const kTypes[] = {&kF32, &kF16, &kBf16, &kQs8, &kQu8};

union element {
  float f32;
  __fp16 f16;
  uint16_t halves[2];
  int8_t qs8;
  uint8_t qu8;
};

static void put(const struct type* type, void* data, ptrdiff_t index, float value) {
  union element e = {value};
  if (type == &kF16) e.f16 = value;
  if (type == &kBf16) e.halves[0] = e.halves[1];
  if (type->size == 1) e.qu8 = (uint8_t)(int)value;
  memcpy((char*)data + index * (ptrdiff_t)type->size, &e, type->size);
}

static double get(const struct type* type, const void* data, ptrdiff_t index) {
  union element e = {0};
  memcpy(&e.halves[type == &kBf16], (const char*)data + index * (ptrdiff_t)type->size, type->size);
  return type == &kF16 ? (float)e.f16 : type == &kQs8 ? e.qs8 : type == &kQu8 ? e.qu8 : e.f32;
}

static size_t deepest_stack;

/* Calls smx_softmax above a stretch of painted stack, and notes how much of the paint is gone. */
__attribute__((noinline)) static enum smx_status call(const struct smx_input* input, const struct smx_output* output,
                                                      int32_t axis, const struct smx_softmax_options* options) {
  volatile uint32_t* top = NULL;
  __asm__ volatile("mov %0, sp" : "=r"(top));
  ptrdiff_t words = kStackLimit;
  for (ptrdiff_t i = 1; i <= words; ++i) top[-i] = 0xDEADBEEF;
  const enum smx_status status = smx_softmax(input, output, axis, options, NULL);
  while (words > 0 && top[-words] == 0xDEADBEEF) --words;
  if (4 * (size_t)words > deepest_stack) deepest_stack = 4 * words;
  return status;
}

static void reference(double* row, size_t length, uint32_t flags) {
  size_t top = 0;
  bool is_nan = false;
  for (size_t i = 0; i < length; ++i) {
    is_nan |= isnan(row[i]) || row[i] == INFINITY;
    if (row[i] > row[top]) top = i;
  }
  is_nan |= row[top] == -INFINITY && (flags & kMaskedNan) != 0;
  const double max = row[top] == -INFINITY ? 0 : row[top];
  double rest = 0;
  for (size_t i = 0; i < length; ++i) rest += i == top ? 0 : exp(row[i] - max);
  const double log_sum = log1p(rest);
  for (size_t i = 0; i < length; ++i) {
    const double log = (row[i] - max) - log_sum;
    row[i] = is_nan ? ((flags & kNanZero) != 0 ? 0 : NAN) : (flags & kLog) != 0 ? log : exp(log);
  }
}

static bool is_within_bound(const struct type* type, const struct smx_output* output, double got, double exact) {
  if (type->size == 1) {
    const double lowest = type == &kQs8 ? -128 : 0;
    return fabs(got - fmin(fmax(exact / output->scale + output->zero_point, lowest), lowest + 255)) <= 1;
  }
  if (isnan(exact)) return isnan(got);
  if (exact == 0 || exact == 1 || isinf(exact)) return got == exact || (exact == 1 && got < 1 && got > 1 - 0x1p-21);
  if (got == -INFINITY) return exact < (type == &kF16 ? -65504 : -0x1.FEp127);
  const double ulp = ldexp(1, (int)fmax(ilogb(exact), type->lowest_exponent) + 1 - type->precision);
  return fabs(got - exact) <= fmax(type->bound * ulp, 0x1p-120);
}

/* How a tensor of [outer, channels, inner] lies in memory, and is normalised. */
struct layout {
  size_t dims[3];
  bool in_place, has_gaps, is_reversed;
  float input_scale;
};

static float logits[kCapacity];
static _Alignas(4) unsigned char x[4 * kCapacity + 8], y[4 * kCapacity + 8];
static double row[kCapacity];

/* Normalises `logits` along axis 1, and checks each result and each byte around them. */
static void check(const struct type* type, struct layout layout, uint32_t flags) {
  const size_t* dims = layout.dims;
  const ptrdiff_t gap = layout.has_gaps, sign = layout.is_reversed ? -1 : 1;
  const ptrdiff_t line = dims[2] + gap, slice = dims[1] * line + gap;
  const ptrdiff_t strides[] = {sign * slice, sign * line, sign};
  const size_t count = dims[0] * dims[1] * dims[2], span = dims[0] * slice + 2;
  const size_t start = (layout.is_reversed ? span - 2 : 1) * type->size;
  unsigned char* const results = layout.in_place ? x : y;
  const bool is_log = (flags & kLog) != 0, is_strided = layout.has_gaps || layout.is_reversed;
  const int32_t zero_point = (type == &kQs8 ? -128 : 0) + (is_log ? 255 : 0);
  const struct smx_input input = {type->datatype,     3, dims, x + start, is_strided ? strides : NULL,
                                  layout.input_scale, 10};
  const struct smx_output output = {type->datatype, 3, dims, results + start, input.strides, is_log ? 0x1p-4F : 0x1p-8F,
                                    zero_point};
#define OFFSET(i) ((i) / dims[2] / dims[1] * strides[0] + (i) / dims[2] % dims[1] * strides[1] + (i) % dims[2] * sign)
  memset(results, kGuard, span * type->size);
  for (size_t i = 0; i < count; ++i) put(type, x + start, OFFSET(i), logits[i]);
  const struct smx_softmax_options options = {.flags = flags};
  CHECK(call(&input, &output, 1, &options) == smx_status_success, "%s", type->name);

  const size_t step = (flags & SMX_FLAG_FLATTEN_FROM_AXIS) != 0 ? 1 : dims[2], length = dims[1] * dims[2] / step;
  for (size_t r = 0; r < count / length; ++r) {
    const size_t first = r / step * length * step + r % step;
    for (size_t i = 0; i < length; ++i) {
      union element stored;
      put(type, &stored, 0, logits[first + i * step]);
      row[i] = get(type, &stored, 0) * (type->size == 1 ? layout.input_scale : 1);
    }
    reference(row, length, flags);
    for (size_t i = 0; i < length; ++i) {
      const ptrdiff_t offset = OFFSET(first + i * step);
      const double got = get(type, output.data, offset);
      CHECK(is_within_bound(type, &output, got, row[i]) && (type->size == 1 || !(got > (is_log ? 0 : 1))),
            "%s, flags 0x%x, element %u of %u is %.9g, not %.9g", type->name, (unsigned)flags, i, length, got, row[i]);
      memset(results + start + offset * (ptrdiff_t)type->size, kGuard, type->size);
    }
  }
  for (size_t i = 0; i < span * type->size; ++i) CHECK(results[i] == kGuard, "%s, byte %u", type->name, i);
}

static void check_row(const struct type* type, size_t length) {
  check(type, (struct layout){.dims = {1, length, 1}, .input_scale = 0.1F}, 0);
  check(type, (struct layout){.dims = {1, length, 1}, .input_scale = 0.1F}, kLog);
}

static uint32_t below(uint32_t limit) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)(state >> 32) % limit;
}
#define PICK(...) ((const float[]){__VA_ARGS__})[below(sizeof((const float[]){__VA_ARGS__}) / sizeof(float))]

static void test_random_problems(void) {
  for (int trial = 0; trial < 1500; ++trial) {
    const struct type* type = kTypes[trial % 5];
    const struct layout layout = {{1 + below(2), 1 + below(trial % 7 == 0 ? 200 : 12), 1 + below(3)},
                                  below(2),
                                  below(2),
                                  below(2),
                                  PICK(1e-30F, 0.01F, 0.1F, 0.7F, 3000, 0x1p120F)};
    const float centre = PICK(0, 0, -80, 88, 209, -3000, 1e9F), spread = PICK(0, 1, 10, 40, 200);
    const float special = PICK(centre, centre, -INFINITY, -INFINITY, -FLT_MAX, -1e9F, INFINITY, NAN);
    const uint32_t rarity = 1 + below(12);
    for (size_t i = 0; i < layout.dims[0] * layout.dims[1] * layout.dims[2]; ++i) {
      const float ordinary = centre + spread * ((float)below(1 << 24) * 0x1p-23F - 1);
      logits[i] = type->size == 1 ? (float)below(256) : below(rarity) == 0 ? special : ordinary;
    }
    check(type, layout, below(16) * kLog);
  }
}

static void test_inputs_that_break_others(void) {
  const float rows[][3] = {
      {0, -23, -INFINITY}, {0, -15, -INFINITY}, {0, 0, -1e30F}, {88, 0, 0}, {-FLT_MAX, -FLT_MAX, -FLT_MAX}};
  for (size_t r = 0; r < sizeof(rows) / sizeof(rows[0]); ++r) {
    memcpy(logits, rows[r], sizeof(rows[r]));
    check_row(&kF32, 3);
    check_row(&kBf16, 3);
  }
  memset(logits, 0, sizeof(logits));
  check_row(&kF16, kCapacity);
  for (int lead = 0; lead <= 20; lead += 4) {
    logits[0] = (float)lead;
    check_row(&kF32, 5000);
  }

  int8_t values[] = {127, -128, -128, -128, 7, 7, 7, 7};
  const int8_t expected[] = {127, -128, -128, -128, -64, -64, -64, -64};
  const size_t dims[] = {2, 4};
  const struct smx_input input = {smx_datatype_qint8, 2, dims, values, NULL, 0.1F, 10};
  const struct smx_output output = {smx_datatype_qint8, 2, dims, values, NULL, 0x1p-8F, -128};
  CHECK(smx_softmax_qs8(&input, &output, -1, 0) == smx_status_success && memcmp(values, expected, 8) == 0, "qs8");
}

/* A row's only live element is exactly 1, whatever the rounding mode and flush-to-zero, and those stay as they were. */
static void test_floating_point_state(void) {
  const uint32_t usual = __builtin_arm_get_fpscr(), kControl = 0x07C00000;
  for (uint32_t trial = 0; trial < 800; ++trial) {
    float values[] = {(float)trial * 0.37F - 150, -INFINITY, 1, (float)trial / 64}, nearest[4];
    const size_t dims[] = {2, 2};
    const struct smx_input input = {.datatype = smx_datatype_fp32, .num_dims = 2, .dims = dims, .data = values};
    struct smx_output output = {.datatype = smx_datatype_fp32, .num_dims = 2, .dims = dims, .data = nearest};
    smx_softmax_f32(&input, &output, 1, 0);
    output.data = values;
    const uint32_t unusual = trial % 8 << 22;
    __builtin_arm_set_fpscr(unusual);
    smx_softmax_f32(&input, &output, 1, 0);
    const uint32_t after = __builtin_arm_get_fpscr() & kControl;
    __builtin_arm_set_fpscr(usual);
    CHECK(after == unusual && values[0] == 1 && memcmp(values, nearest, sizeof(values)) == 0, "trial %u",
          (unsigned)trial);
  }
}

static void test_arguments(void) {
  float values[] = {1, 2, 3, 4};
  const size_t three[] = {3}, none[] = {0};
  const struct smx_input input = {.datatype = smx_datatype_fp32, .num_dims = 1, .dims = three, .data = values};
  const struct smx_output output = {.datatype = smx_datatype_fp32, .num_dims = 1, .dims = three, .data = values};
  /* Changes the arguments of a good call, and expects a status and no result. */
#define EXPECT(status, change)                                                                \
  do {                                                                                        \
    struct smx_input in = input;                                                              \
    struct smx_output out = output;                                                           \
    struct smx_softmax_options options = {0};                                                 \
    int32_t axis = 0;                                                                         \
    change;                                                                                   \
    CHECK(call(&in, &out, axis, &options) == smx_status_##status && values[1] == 2, #change); \
  } while (false)
  EXPECT(invalid_parameter, axis = 1);
  EXPECT(invalid_parameter, in.data = NULL);
  EXPECT(invalid_parameter, out.data = values + 1);
  EXPECT(invalid_parameter, out.dims = none);
  EXPECT(invalid_parameter, options.flags = 1);
  EXPECT(invalid_parameter, in.datatype = smx_datatype_qint8);
  EXPECT(unsupported_parameter, in.datatype = smx_datatype_fp64);
  EXPECT(unsupported_parameter, out.datatype = smx_datatype_bf16);
  EXPECT(unsupported_parameter, options.scale = 2);
  EXPECT(unsupported_parameter, options.bias = input);
  EXPECT(unsupported_parameter, options.flags = SMX_FLAG_CAUSAL);
  EXPECT(unsupported_parameter, options.reserved[7] = 1);
  EXPECT(unsupported_parameter, (in.datatype = out.datatype = smx_datatype_qint8, in.scale = out.scale = 0x1p121F));
  EXPECT(success, in.dims = out.dims = none);
  EXPECT(success, (in.num_dims = out.num_dims = 0, out.data = values + 3));
  CHECK(values[3] == 1, "rank 0 is one element");
  CHECK(call(NULL, &output, 0, NULL) == smx_status_invalid_parameter, "no input");
  CHECK(call(&input, NULL, 0, NULL) == smx_status_invalid_parameter, "no output");
}

int main(void) {
  test_random_problems();
  test_inputs_that_break_others();
  test_floating_point_state();
  test_arguments();
  printf("stack: %u bytes\n", deepest_stack);
  CHECK(deepest_stack > 0 && deepest_stack <= kStackLimit, "%u bytes", deepest_stack);
  return EXIT_SUCCESS;
}
