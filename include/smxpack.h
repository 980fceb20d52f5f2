/**
 * SMXPACK: the softmax family for CPUs.
 *
 * Three layers offer the same computations:
 *   - stateless calls take everything as arguments and use no heap;
 *   - operators check their arguments once and then run many times;
 *   - subgraphs describe a piece of a model, which a runtime fuses and runs.
 *
 * A call that fails returns a status, changes nothing, and leaves a message for smx_last_error(). Distinct objects,
 * and the stateless calls, may be used from any number of threads at once.
 */
#ifndef SMXPACK_H_
#define SMXPACK_H_

#include <stddef.h>
#include <stdint.h>

/* Builds without pthreadpool define SMX_NO_PTHREADPOOL. Pools must then be NULL; executors still work. */
#ifdef SMX_NO_PTHREADPOOL
typedef struct pthreadpool* pthreadpool_t;
#else
#include <pthreadpool.h>
#endif

#if defined(_WIN32) && defined(SMX_BUILDING_SHARED)
#define SMX_API __declspec(dllexport)
#elif defined(__GNUC__) && defined(SMX_BUILDING_SHARED)
#define SMX_API __attribute__((visibility("default")))
#else
#define SMX_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---------------------------------------------------- Library ---------------------------------------------------- */

/** The highest rank of a tensor. */
#define SMX_MAX_TENSOR_DIMS 8

/** The padding that buffers need after their last element: none. */
#define SMX_EXTRA_BYTES 0

/** The outcome of a call. */
enum smx_status {
  smx_status_success = 0,
  /** Never returned: the library needs no initialisation. */
  smx_status_uninitialized = 1,
  /** An argument is wrong. */
  smx_status_invalid_parameter = 2,
  /** The call came in the wrong order, such as run before setup. */
  smx_status_invalid_state = 3,
  /** The arguments make sense, but this combination is not implemented. */
  smx_status_unsupported_parameter = 4,
  /** Never returned: every CPU has kernels. */
  smx_status_unsupported_hardware = 5,
  smx_status_out_of_memory = 6
};

/** The type of a tensor's elements. */
enum smx_datatype {
  smx_datatype_invalid = 0,
  smx_datatype_fp32 = 1,
  /** IEEE binary16. */
  smx_datatype_fp16 = 2,
  /** int8_t q, standing for (q - zero_point) * scale. */
  smx_datatype_qint8 = 3,
  /** uint8_t q, standing for (q - zero_point) * scale. */
  smx_datatype_quint8 = 4,
  /** This and the next two name the weights of other libraries' nodes. No call here accepts them. */
  smx_datatype_qint32 = 5,
  smx_datatype_qcint8 = 6,
  smx_datatype_qcint32 = 7,
  /** bfloat16: the upper half of an fp32. */
  smx_datatype_bf16 = 8,
  smx_datatype_fp64 = 9,
  /** For indices, lengths and offsets. */
  smx_datatype_int32 = 10,
  smx_datatype_int64 = 11,
  /** One byte for each element; any value but zero is true. */
  smx_datatype_bool = 12
};

/** Where operators, subgraphs and runtimes get their memory. Each function is given `context` first. */
struct smx_allocator {
  void* context;
  void* (*allocate)(void* context, size_t size);
  void* (*reallocate)(void* context, void* pointer, size_t size);
  void (*deallocate)(void* context, void* pointer);
  void* (*aligned_allocate)(void* context, size_t alignment, size_t size);
  void (*aligned_deallocate)(void* context, void* pointer);
};

/**
 * Sets the allocator of objects created from now on. Nothing else needs this call. An object always returns its
 * memory to the allocator that gave it.
 *
 * @param allocator is copied; NULL keeps the current one, which at first is the C library's.
 */
SMX_API enum smx_status smx_initialize(const struct smx_allocator* allocator);

/** Goes back to the C library's allocator. Existing objects stay valid. */
SMX_API enum smx_status smx_deinitialize(void);

/** Says why the calling thread's latest failed call failed; "" if none has. Valid until its next failure. */
SMX_API const char* smx_last_error(void);

/**
 * Names the instruction set in use: "scalar", "sse2", "avx2", "avx512", "neon" or "wasmsimd". It is the best that the
 * CPU has, or that the environment variable SMX_MAX_ISA allows at the library's first use.
 */
SMX_API const char* smx_isa_name(void);

/** Someone else's threads. Wherever a call takes an executor, NULL means the calling thread alone. */
struct smx_executor {
  /** Calls task(argument, i) once for each i below count, in any order on any threads, and returns when all have. */
  void (*parallel_for)(void* context, void (*task)(void* argument, size_t index), void* argument, size_t count);
  void* context;
  /** How many tasks can run at once. It decides how work is cut, and never changes a result. */
  size_t num_threads;
};

/** Wraps a pool as an executor. A NULL pool gives the calling thread alone. */
SMX_API struct smx_executor smx_pthreadpool_executor(pthreadpool_t threadpool);

/* ------------------------------------------------ Stateless calls ------------------------------------------------ */

/** A tensor that is read. An optional one is absent when its datatype is smx_datatype_invalid (zero). */
struct smx_input {
  enum smx_datatype datatype;
  size_t num_dims;
  const size_t* dims;
  /** The element whose indices are all zero. It needs only its type's alignment, and may be NULL if there is none. */
  const void* data;
  /** For each dimension, the distance between neighbours in elements, of any sign. NULL means dense and row-major. */
  const ptrdiff_t* strides;
  /** Read for the quantised types only. */
  float scale;
  int32_t zero_point;
};

/** A tensor that is written, with the fields of smx_input. No two of its elements may share an address. */
struct smx_output {
  enum smx_datatype datatype;
  size_t num_dims;
  const size_t* dims;
  void* data;
  const ptrdiff_t* strides;
  float scale;
  int32_t zero_point;
};

/** Compute log-softmax. */
#define SMX_FLAG_LOG 0x00000100
/** Normalise over `axis` and all later dimensions together, as ONNX does before opset 13. */
#define SMX_FLAG_FLATTEN_FROM_AXIS 0x00000200
/** A row that is all -inf or masked out gives NaN, not zeros (log-softmax: not -inf). */
#define SMX_FLAG_MASKED_ROWS_NAN 0x00000400
/** Every row that would be NaN gives zeros, in log-softmax too. */
#define SMX_FLAG_NAN_ROWS_ZERO 0x00000800
/** Key k is masked out when k > q + query_offset, where q is the index in the dimension before the axis. */
#define SMX_FLAG_CAUSAL 0x00001000
/** The mask is true for the elements to drop, not for those to keep. */
#define SMX_FLAG_INVERT_MASK 0x00002000
/** Top-k divides the k probabilities by their sum. */
#define SMX_FLAG_RENORMALIZE 0x00004000
/** Cross-entropy leaves out rows whose target is ignore_index. */
#define SMX_FLAG_IGNORE_INDEX 0x00008000

/** What a mask does to the elements that it drops. */
enum smx_mask_mode {
  /** They are left out, whatever they hold. */
  smx_mask_mode_ignore = 0,
  /** They become mask_value, after the bias is added. */
  smx_mask_mode_fill = 1,
  /** They become mask_value, and then the bias is added. */
  smx_mask_mode_fill_before_bias = 2,
  /** mask_value is added to them after the bias, so a NaN among them still spreads. */
  smx_mask_mode_add = 3
};

/**
 * What surrounds a softmax. All zeros is a plain softmax. The steps apply in the order of the fields.
 *
 * `bias` and `mask` broadcast to the input's shape as in NumPy. `lengths` and `sinks` hold one value for each row:
 * they broadcast to the input's shape with the axis (and any dimensions flattened into it) removed.
 */
struct smx_softmax_options {
  /** Any of SMX_FLAG_LOG, _FLATTEN_FROM_AXIS, _MASKED_ROWS_NAN, _NAN_ROWS_ZERO, _CAUSAL and _INVERT_MASK. */
  uint32_t flags;
  /** Logits are multiplied by scale / temperature. Zero stands for 1 in each. */
  double scale;
  double temperature;
  /** If not zero, x becomes soft_cap * tanh(x / soft_cap). */
  double soft_cap;
  /** Any float type; added to the logits. */
  struct smx_input bias;
  /** smx_datatype_bool; true keeps an element. */
  struct smx_input mask;
  enum smx_mask_mode mask_mode;
  double mask_value;
  /** The key position of query 0, for SMX_FLAG_CAUSAL and `window`. With a cache it is keys - queries. */
  int64_t query_offset;
  /** If not zero, key k is masked out unless |q + query_offset - k| < window. */
  size_t window;
  /** int32 or int64. Each row is masked out from its length on. */
  struct smx_input lengths;
  /**
   * int32 or int64, rank 1. Cuts the axis into sequences [offsets[i], offsets[i + 1]), each normalised alone. Elements
   * in no sequence are masked out. It does not combine with causal or window bounds, `lengths` or `sinks`.
   */
  struct smx_input offsets;
  /** Any float type. One more logit for each row, taken as it is, that joins the sum and has no output. */
  struct smx_input sinks;
  /** Room for later options. Must be zero. */
  uint64_t reserved[8];
};

/**
 * Softmax or log-softmax along one axis.
 *
 * @param input is fp32, fp16, bf16, fp64, qint8 or quint8.
 * @param output has the input's shape and any of those types. It may be the input itself (the same data, strides and
 *   element size); any other overlap with a tensor that is read is refused.
 * @param axis counts from the end if negative. A tensor of rank 0 takes 0 or -1.
 * @param options may be NULL.
 */
SMX_API enum smx_status smx_softmax(const struct smx_input* input, const struct smx_output* output, int32_t axis,
                                    const struct smx_softmax_options* options, const struct smx_executor* executor);

/**
 * log(sum(exp(x))) along one axis, in one read of the input. An empty row gives -inf.
 *
 * @param input is of any float type.
 * @param output is of any float type, and has the input's shape with each reduced dimension removed or set to 1.
 * @param flags is 0 or SMX_FLAG_FLATTEN_FROM_AXIS.
 */
SMX_API enum smx_status smx_logsumexp(const struct smx_input* input, const struct smx_output* output, int32_t axis,
                                      uint32_t flags, const struct smx_executor* executor);

/** How cross-entropy combines the rows' losses. */
enum smx_reduction {
  /** Their sum over the sum of the counted targets' weights; NaN if none is counted. */
  smx_reduction_mean = 0,
  smx_reduction_sum = 1,
  /** One loss for each row. */
  smx_reduction_none = 2
};

/** Options of cross-entropy, with PyTorch's meanings. All zeros is the plain mean. */
struct smx_cross_entropy_options {
  /** 0 or SMX_FLAG_IGNORE_INDEX. */
  uint32_t flags;
  enum smx_reduction reduction;
  int64_t ignore_index;
  /** From 0 to 1: the share of each target that is spread evenly over all classes. */
  double label_smoothing;
  /** Any float type, rank 1: a weight for each class. */
  struct smx_input weights;
  /** Room for later options. Must be zero. */
  uint64_t reserved[8];
};

/**
 * Cross-entropy of logits against class indices, without storing log-probabilities.
 *
 * @param logits is of any float type, with the classes along `axis`.
 * @param targets is int32 or int64, with the logits' shape less the axis. One out of range is an error.
 * @param loss is of any float type: one element, or the targets' shape for smx_reduction_none.
 * @param gradient is NULL, or has the logits' shape and type and receives the derivative of the loss (for
 *   smx_reduction_none, of each row's own loss). It may be the logits themselves.
 * @param options may be NULL.
 */
SMX_API enum smx_status smx_cross_entropy(const struct smx_input* logits, const struct smx_input* targets,
                                          const struct smx_output* loss, const struct smx_output* gradient,
                                          int32_t axis, const struct smx_cross_entropy_options* options,
                                          const struct smx_executor* executor);

/**
 * The k largest probabilities of a softmax along the last axis, largest first. Ties go to the lower index.
 *
 * @param logits is fp32, fp16 or bf16.
 * @param probabilities is of one of those types. It has the logits' shape but for its last dimension, which is k.
 * @param indices is int32 or int64, shaped as `probabilities`.
 * @param flags is any of SMX_FLAG_RENORMALIZE and SMX_FLAG_MASKED_ROWS_NAN.
 */
SMX_API enum smx_status smx_softmax_top_k(const struct smx_input* logits, const struct smx_output* probabilities,
                                          const struct smx_output* indices, uint32_t flags,
                                          const struct smx_executor* executor);

/**
 * Filters for sampling. They apply after the temperature, in this order, each to the renormalised distribution that
 * the one before leaves. Zero turns one off. The likeliest token always stays; among equals, the lower index does.
 */
struct smx_sample_options {
  /** Keeps the k likeliest tokens. */
  size_t top_k;
  /** Keeps the fewest likeliest tokens whose probabilities reach this sum. */
  double top_p;
  /** Keeps tokens at least this many times as likely as the likeliest. */
  double min_p;
  /** Room for later options. Must be zero. */
  uint64_t reserved[8];
};

/**
 * Draws a token from each row of logits (the last axis), without sorting. A logit of -inf is never drawn; a row with
 * nothing to draw, or with NaN or +inf, is an error.
 *
 * @param logits is fp32, fp16 or bf16.
 * @param uniforms is fp32 or fp64, with the logits' shape less the last axis, in [0, 1). The token drawn is the first,
 *   in index order, at which the kept tokens' cumulative probability exceeds it.
 * @param tokens is int32 or int64, shaped as `uniforms`.
 * @param log_probabilities is NULL, or fp32 and shaped as `uniforms`: each token's log-probability in the distribution
 *   that it was drawn from, after the temperature and the filters.
 * @param temperature divides the logits; 0 takes the likeliest token.
 * @param options may be NULL.
 */
SMX_API enum smx_status smx_sample(const struct smx_input* logits, const struct smx_input* uniforms,
                                   const struct smx_output* tokens, const struct smx_output* log_probabilities,
                                   double temperature, const struct smx_sample_options* options,
                                   const struct smx_executor* executor);

/**
 * What a softmax needs to know of a piece of a row. It is four floats, so it can be sent between machines as such.
 * The sum of exp(x) over the piece is exp(max) + (rest + rest_error) * 2^exponent, where for |max| above 210 the
 * second term has one more factor that depends on `max` alone.
 */
struct smx_partial {
  /** The largest logit: -inf for an empty or fully masked piece, NaN if any logit is. */
  float max;
  /** A whole number. */
  float exponent;
  /** The sum without one maximal term, and what rounding took from it. */
  float rest;
  float rest_error;
};

/**
 * Computes the partial result of each row of `logits` (the last axis), which is a piece of a longer row.
 *
 * @param logits is fp32, fp16 or bf16.
 * @param partials receives one result for each row, in row-major order.
 */
SMX_API enum smx_status smx_compute_partials(const struct smx_input* logits, struct smx_partial* partials,
                                             const struct smx_executor* executor);

/** Merges others[i] into partials[i] for each i below count. The same order of merges gives the same bits. */
SMX_API enum smx_status smx_merge_partials(size_t count, struct smx_partial* partials,
                                           const struct smx_partial* others);

/** Writes the logsumexp that each of `count` partial results stands for. */
SMX_API enum smx_status smx_partials_logsumexp(size_t count, const struct smx_partial* partials, float* output);

/**
 * Writes a piece's share of the softmax of whole rows.
 *
 * @param logits is fp32, fp16 or bf16. Each row (the last axis) holds any of the logits that went into its partial.
 * @param partials holds each row's merged result, in row-major order.
 * @param output has the logits' shape and one of those types. It may be the logits themselves.
 * @param flags is any of SMX_FLAG_LOG, SMX_FLAG_MASKED_ROWS_NAN and SMX_FLAG_NAN_ROWS_ZERO.
 */
SMX_API enum smx_status smx_normalize(const struct smx_input* logits, const struct smx_partial* partials,
                                      const struct smx_output* output, uint32_t flags,
                                      const struct smx_executor* executor);

/* --------------------------------------------------- Operators --------------------------------------------------- */

/**
 * One computation with its arguments checked. Create it, set it up with shapes and buffers as often as they change,
 * run it, and delete it. Setup copies shapes and options but not tensors' data; neither setup nor run allocates. A
 * failed setup leaves the one before it in force.
 */
typedef struct smx_operator* smx_operator_t;

/** Lets a pool's workers sleep as soon as a run ends, where they would otherwise spin for the next. */
#define SMX_FLAG_YIELD_WORKERS 0x00000010

/**
 * Creates a softmax over rows of fp32.
 *
 * @param channels is the length of a row, at least 1.
 * @param input_stride, output_stride are the distances between rows in elements, at least `channels`.
 * @param flags is any of SMX_FLAG_LOG, _MASKED_ROWS_NAN, _NAN_ROWS_ZERO and _YIELD_WORKERS.
 */
SMX_API enum smx_status smx_create_softmax_nc_f32(size_t channels, size_t input_stride, size_t output_stride,
                                                  uint32_t flags, smx_operator_t* op_out);

/** Gives the operator `batch_size` rows. `output` may be `input`. The pool that counts is smx_run_operator's. */
SMX_API enum smx_status smx_setup_softmax_nc_f32(smx_operator_t op, size_t batch_size, const float* input,
                                                 float* output, pthreadpool_t threadpool);

/** As smx_create_softmax_nc_f32, for fp16. */
SMX_API enum smx_status smx_create_softmax_nc_f16(size_t channels, size_t input_stride, size_t output_stride,
                                                  uint32_t flags, smx_operator_t* op_out);

/** As smx_setup_softmax_nc_f32, for fp16. */
SMX_API enum smx_status smx_setup_softmax_nc_f16(smx_operator_t op, size_t batch_size, const void* input, void* output,
                                                 pthreadpool_t threadpool);

/** As smx_create_softmax_nc_f32, for quint8 with any positive scales. The input's zero point cancels out. */
SMX_API enum smx_status smx_create_softmax_nc_qu8(size_t channels, size_t input_stride, size_t output_stride,
                                                  float input_scale, uint8_t output_zero_point, float output_scale,
                                                  uint32_t flags, smx_operator_t* op_out);

/** As smx_setup_softmax_nc_f32, for quint8. */
SMX_API enum smx_status smx_setup_softmax_nc_qu8(smx_operator_t op, size_t batch_size, const uint8_t* input,
                                                 uint8_t* output, pthreadpool_t threadpool);

/** As smx_create_softmax_nc_qu8, for qint8. */
SMX_API enum smx_status smx_create_softmax_nc_qs8(size_t channels, size_t input_stride, size_t output_stride,
                                                  float input_scale, int8_t output_zero_point, float output_scale,
                                                  uint32_t flags, smx_operator_t* op_out);

/** As smx_setup_softmax_nc_f32, for qint8. */
SMX_API enum smx_status smx_setup_softmax_nc_qs8(smx_operator_t op, size_t batch_size, const int8_t* input,
                                                 int8_t* output, pthreadpool_t threadpool);

/**
 * Creates a softmax over any axis, between any two types that smx_softmax takes.
 *
 * @param flags is any flag of smx_softmax_options, and SMX_FLAG_YIELD_WORKERS.
 */
SMX_API enum smx_status smx_create_softmax_nd(enum smx_datatype input_type, enum smx_datatype output_type,
                                              uint32_t flags, smx_operator_t* op_out);

/** Gives an operator from smx_create_softmax_nd dense tensors of float types. */
SMX_API enum smx_status smx_setup_softmax_nd(smx_operator_t op, size_t num_dims, const size_t* dims, int32_t axis,
                                             const void* input, void* output, pthreadpool_t threadpool);

/**
 * Gives an operator from smx_create_softmax_nd the arguments of smx_softmax. The types must be those it was created
 * with, and its flags join those of `options`. Lengths and offsets are read, and checked, on each run.
 */
SMX_API enum smx_status smx_setup_softmax(smx_operator_t op, const struct smx_input* input,
                                          const struct smx_output* output, int32_t axis,
                                          const struct smx_softmax_options* options);

/** Creates a logsumexp. `flags` is any of SMX_FLAG_FLATTEN_FROM_AXIS and SMX_FLAG_YIELD_WORKERS. */
SMX_API enum smx_status smx_create_logsumexp(uint32_t flags, smx_operator_t* op_out);

/** Gives the operator the arguments of smx_logsumexp. */
SMX_API enum smx_status smx_setup_logsumexp(smx_operator_t op, const struct smx_input* input,
                                            const struct smx_output* output, int32_t axis);

/** Creates a cross-entropy. `flags` is 0 or SMX_FLAG_YIELD_WORKERS. */
SMX_API enum smx_status smx_create_cross_entropy(uint32_t flags, smx_operator_t* op_out);

/** Gives the operator the arguments of smx_cross_entropy. Targets are read, and checked, on each run. */
SMX_API enum smx_status smx_setup_cross_entropy(smx_operator_t op, const struct smx_input* logits,
                                                const struct smx_input* targets, const struct smx_output* loss,
                                                const struct smx_output* gradient, int32_t axis,
                                                const struct smx_cross_entropy_options* options);

/** Creates a softmax with top-k. `flags` is any flag of smx_softmax_top_k, and SMX_FLAG_YIELD_WORKERS. */
SMX_API enum smx_status smx_create_softmax_top_k(uint32_t flags, smx_operator_t* op_out);

/** Gives the operator the arguments of smx_softmax_top_k. */
SMX_API enum smx_status smx_setup_softmax_top_k(smx_operator_t op, const struct smx_input* logits,
                                                const struct smx_output* probabilities,
                                                const struct smx_output* indices);

/** Runs an operator that has been set up. Small jobs stay on the calling thread, as all do if the pool is NULL. */
SMX_API enum smx_status smx_run_operator(smx_operator_t op, pthreadpool_t threadpool);

/** As smx_run_operator, on any executor. */
SMX_API enum smx_status smx_run_operator_with_executor(smx_operator_t op, const struct smx_executor* executor);

/** Frees an operator. As with free(), NULL is allowed. */
SMX_API enum smx_status smx_delete_operator(smx_operator_t op);

/* --------------------------------------------------- Subgraphs --------------------------------------------------- */

/**
 * A piece of a model: values, and the nodes that compute them. Define a value before any node that names it; nodes may
 * come in any order. A call's `flags` must be 0 unless it says otherwise.
 */
typedef struct smx_subgraph* smx_subgraph_t;

/** The caller supplies this value's buffer, and the runtime reads it. */
#define SMX_VALUE_FLAG_EXTERNAL_INPUT 0x00000001
/** The caller supplies this value's buffer, and the runtime writes it. */
#define SMX_VALUE_FLAG_EXTERNAL_OUTPUT 0x00000002

/** Stands for an optional value that is absent, or for an id that the subgraph is to choose. */
#define SMX_INVALID_VALUE_ID UINT32_MAX

/** A dimension, or a rank, that is to be worked out or given later. */
#define SMX_UNKNOWN_SIZE SIZE_MAX
/** In a reshape, the input's dimension at the same position. */
#define SMX_SAME_SIZE (SIZE_MAX - 1)

/** Logsumexp leaves each reduced dimension in place, with size 1. */
#define SMX_FLAG_KEEP_DIMS 0x00000040

/** Creates an empty subgraph in which the ids below `external_value_ids` are the caller's to assign. */
SMX_API enum smx_status smx_create_subgraph(uint32_t external_value_ids, uint32_t flags, smx_subgraph_t* subgraph_out);

/**
 * Defines a dense, row-major tensor of a float type, int32, int64 or bool.
 *
 * @param num_dims may be SMX_UNKNOWN_SIZE for a value that a node computes; `dims` is then not read.
 * @param dims is the shape that runtimes start with. Unless the value is static, any entry may be SMX_UNKNOWN_SIZE.
 * @param data is NULL, or makes the value static. It is not copied, and must stay unchanged while the subgraph or any
 *   of its runtimes exists.
 * @param external_id is one of the caller's ids that is still free, or SMX_INVALID_VALUE_ID.
 * @param flags is any of SMX_VALUE_FLAG_EXTERNAL_INPUT and _OUTPUT. A static value ignores the first and refuses the
 *   second.
 */
SMX_API enum smx_status smx_define_tensor_value(smx_subgraph_t subgraph, enum smx_datatype datatype, size_t num_dims,
                                                const size_t* dims, const void* data, uint32_t external_id,
                                                uint32_t flags, uint32_t* id_out);

/** As smx_define_tensor_value, for qint8 and quint8. `scale` is positive and `zero_point` in the type's range. */
SMX_API enum smx_status smx_define_quantized_tensor_value(smx_subgraph_t subgraph, enum smx_datatype datatype,
                                                          int32_t zero_point, float scale, size_t num_dims,
                                                          const size_t* dims, const void* data, uint32_t external_id,
                                                          uint32_t flags, uint32_t* id_out);

/** As smx_define_softmax_nd, along the last axis. */
SMX_API enum smx_status smx_define_softmax(smx_subgraph_t subgraph, uint32_t input_id, uint32_t output_id,
                                           uint32_t flags);

/**
 * Defines a softmax along any axis, between any two types that smx_softmax takes.
 *
 * @param flags is any flag of smx_softmax_options.
 */
SMX_API enum smx_status smx_define_softmax_nd(smx_subgraph_t subgraph, int32_t axis, uint32_t input_id,
                                              uint32_t output_id, uint32_t flags);

/**
 * As smx_define_softmax_nd, with every option of smx_softmax.
 *
 * @param options is NULL or is copied, and its flags join `flags`. Its tensors must be absent: the five ids after
 *   `input_id` take their place, and each may be SMX_INVALID_VALUE_ID.
 */
SMX_API enum smx_status smx_define_softmax_with_options(smx_subgraph_t subgraph, int32_t axis,
                                                        const struct smx_softmax_options* options, uint32_t input_id,
                                                        uint32_t bias_id, uint32_t mask_id, uint32_t lengths_id,
                                                        uint32_t offsets_id, uint32_t sinks_id, uint32_t output_id,
                                                        uint32_t flags);

/** Defines an smx_logsumexp. `flags` is any of SMX_FLAG_FLATTEN_FROM_AXIS and SMX_FLAG_KEEP_DIMS. */
SMX_API enum smx_status smx_define_logsumexp(smx_subgraph_t subgraph, int32_t axis, uint32_t input_id,
                                             uint32_t output_id, uint32_t flags);

/**
 * Defines an smx_cross_entropy. A loss that is summed or averaged has rank 0.
 *
 * @param options is NULL or is copied. Its `weights` must be absent: `weights_id` takes their place.
 * @param weights_id, gradient_id may be SMX_INVALID_VALUE_ID.
 */
SMX_API enum smx_status smx_define_cross_entropy(smx_subgraph_t subgraph, int32_t axis,
                                                 const struct smx_cross_entropy_options* options, uint32_t logits_id,
                                                 uint32_t targets_id, uint32_t weights_id, uint32_t loss_id,
                                                 uint32_t gradient_id, uint32_t flags);

/** Defines an smx_softmax_top_k, with any of its flags. */
SMX_API enum smx_status smx_define_softmax_top_k(smx_subgraph_t subgraph, size_t k, uint32_t logits_id,
                                                 uint32_t probabilities_id, uint32_t indices_id, uint32_t flags);

/**
 * Defines the k largest elements along the last axis, largest first. Ties go to the lower index, and NaN is the
 * largest of all. The types are those of smx_softmax_top_k.
 *
 * @param flags is 0, or SMX_FLAG_RENORMALIZE to divide the k values by their sum unless that is zero.
 */
SMX_API enum smx_status smx_define_top_k(smx_subgraph_t subgraph, size_t k, uint32_t input_id, uint32_t values_id,
                                         uint32_t indices_id, uint32_t flags);

/**
 * Defines input1 + input2, clamped to [output_min, output_max]. Only a node with infinite bounds can be fused.
 *
 * This and the other element-wise nodes broadcast their inputs as NumPy does. Each number may be of any float or
 * quantised type. They compute in fp32, or in fp64 if any of their values is, and round to the output's type.
 */
SMX_API enum smx_status smx_define_add2(smx_subgraph_t subgraph, float output_min, float output_max, uint32_t input1_id,
                                        uint32_t input2_id, uint32_t output_id, uint32_t flags);

/** As smx_define_add2, for input1 - input2. */
SMX_API enum smx_status smx_define_subtract(smx_subgraph_t subgraph, float output_min, float output_max,
                                            uint32_t input1_id, uint32_t input2_id, uint32_t output_id, uint32_t flags);

/** As smx_define_add2, for input1 * input2. */
SMX_API enum smx_status smx_define_multiply2(smx_subgraph_t subgraph, float output_min, float output_max,
                                             uint32_t input1_id, uint32_t input2_id, uint32_t output_id,
                                             uint32_t flags);

/** As smx_define_add2, for input1 / input2. */
SMX_API enum smx_status smx_define_divide(smx_subgraph_t subgraph, float output_min, float output_max,
                                          uint32_t input1_id, uint32_t input2_id, uint32_t output_id, uint32_t flags);

/** Defines condition ? if_true : if_false for each element, as ONNX's Where. The condition is bool. */
SMX_API enum smx_status smx_define_select(smx_subgraph_t subgraph, uint32_t condition_id, uint32_t if_true_id,
                                          uint32_t if_false_id, uint32_t output_id, uint32_t flags);

/** Defines a bool output that is 1 where the input is NaN and 0 elsewhere. */
SMX_API enum smx_status smx_define_is_nan(smx_subgraph_t subgraph, uint32_t input_id, uint32_t output_id,
                                          uint32_t flags);

/** Defines the hyperbolic tangent of each element. */
SMX_API enum smx_status smx_define_tanh(smx_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags);

/** Defines the natural logarithm of each element. */
SMX_API enum smx_status smx_define_log(smx_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags);

/** Defines a cast, a quantisation (to nearest even, saturating) or a dequantisation. */
SMX_API enum smx_status smx_define_convert(smx_subgraph_t subgraph, uint32_t input_id, uint32_t output_id,
                                           uint32_t flags);

/**
 * Defines the input's elements in another shape. Both values have the same type, scale and zero point.
 *
 * @param new_shape may hold SMX_SAME_SIZE, and one SMX_UNKNOWN_SIZE that takes the rest of the elements.
 */
SMX_API enum smx_status smx_define_static_reshape(smx_subgraph_t subgraph, size_t num_dims, const size_t* new_shape,
                                                  uint32_t input_id, uint32_t output_id, uint32_t flags);

/** Defines an output whose dimension i is the input's dimension perm[i], with the same type, scale and zero point. */
SMX_API enum smx_status smx_define_static_transpose(smx_subgraph_t subgraph, size_t num_dims, const size_t* perm,
                                                    uint32_t input_id, uint32_t output_id, uint32_t flags);

/** Frees a subgraph. Its runtimes stay valid. NULL is allowed. */
SMX_API enum smx_status smx_delete_subgraph(smx_subgraph_t subgraph);

/** The kinds of node, for smx_query_node. */
enum smx_node_type {
  smx_node_type_softmax = 0,
  smx_node_type_logsumexp = 1,
  smx_node_type_cross_entropy = 2,
  smx_node_type_softmax_top_k = 3,
  smx_node_type_top_k = 4,
  smx_node_type_add = 5,
  smx_node_type_subtract = 6,
  smx_node_type_multiply = 7,
  smx_node_type_divide = 8,
  smx_node_type_select = 9,
  smx_node_type_is_nan = 10,
  smx_node_type_tanh = 11,
  smx_node_type_log = 12,
  smx_node_type_convert = 13,
  smx_node_type_reshape = 14,
  smx_node_type_transpose = 15
};

/**
 * Tells a delegate, before it claims a node, whether the node can be defined. The answer is smx_status_success, or
 * smx_status_unsupported_parameter with the reason in smx_last_error().
 *
 * @param max_num_dims is the highest rank among the node's values.
 * @param input_types, output_types are in the order of the ids in the node's define call. An optional value that is
 *   absent is smx_datatype_invalid, or is left off the end.
 */
SMX_API enum smx_status smx_query_node(enum smx_node_type type, size_t max_num_dims, size_t num_inputs,
                                       const enum smx_datatype* input_types, size_t num_outputs,
                                       const enum smx_datatype* output_types);

/* --------------------------------------------------- Runtimes ---------------------------------------------------- */

/**
 * A subgraph, fused into as few operators as it allows and ready to run. Set it up with buffers, then invoke it any
 * number of times. When shapes change: reshape each input that changed, reshape the runtime, read the outputs' shapes,
 * and set it up again. Any number of threads may create runtimes from one subgraph at once.
 */
typedef struct smx_runtime* smx_runtime_t;

/** Runs each node as an operator of its own. Nodes that no output depends on are still removed. */
#define SMX_FLAG_NO_OPERATOR_FUSION 0x00000080

/** Hints that programs written for XNNPACK pass. They are accepted and change nothing. */
#define SMX_FLAG_HINT_SPARSE_INFERENCE 0x00000001
#define SMX_FLAG_SPARSE_INFERENCE SMX_FLAG_HINT_SPARSE_INFERENCE
#define SMX_FLAG_HINT_FP16_INFERENCE 0x00000002
#define SMX_FLAG_FP16_INFERENCE SMX_FLAG_HINT_FP16_INFERENCE
/** Refused as unsupported, since fp16 arithmetic would break the error bounds. Declare fp16 values instead. */
#define SMX_FLAG_FORCE_FP16_INFERENCE 0x00000004

/**
 * Checks a subgraph as a whole and plans how to run it. The subgraph is not changed.
 *
 * @param threadpool is NULL, or the pool of smx_invoke_runtime.
 * @param flags is any of SMX_FLAG_NO_OPERATOR_FUSION, SMX_FLAG_YIELD_WORKERS and the hints.
 */
SMX_API enum smx_status smx_create_runtime_v2(smx_subgraph_t subgraph, pthreadpool_t threadpool, uint32_t flags,
                                              smx_runtime_t* runtime_out);

/** As smx_create_runtime_v2, with no pool and no flags. */
SMX_API enum smx_status smx_create_runtime(smx_subgraph_t subgraph, smx_runtime_t* runtime_out);

/**
 * Gives an external input a new shape of the same rank; any dimension may change. If one does, smx_reshape_runtime
 * must succeed before the runtime is used again.
 */
SMX_API enum smx_status smx_reshape_external_value(smx_runtime_t runtime, uint32_t external_id, size_t num_dims,
                                                   const size_t* dims);

/**
 * Works out every shape from those of the inputs, and allocates if the intermediate values need more room than ever
 * before. The runtime then needs a setup that names all its buffers. If no shape has changed, it does nothing.
 */
SMX_API enum smx_status smx_reshape_runtime(smx_runtime_t runtime);

/** Reads the shape of an external input or output. `dims` has room for SMX_MAX_TENSOR_DIMS entries. */
SMX_API enum smx_status smx_get_external_value_shape(smx_runtime_t runtime, uint32_t external_id, size_t* num_dims,
                                                     size_t* dims);

/** The buffer of an external value. It may be NULL if the value has no elements. */
struct smx_external_value {
  uint32_t id;
  void* data;
};

/**
 * Gives the external values their buffers, without allocating. One that is not named keeps the buffer it had. An
 * output may take the very buffer of an input that nothing reads after it is written; other overlaps with an output
 * are refused.
 */
SMX_API enum smx_status smx_setup_runtime(smx_runtime_t runtime, size_t num_external_values,
                                          const struct smx_external_value* external_values);

/**
 * Computes the outputs, without allocating. If an operator refuses its data (a target, length or offset out of
 * range), the outputs of the operators before it have been written.
 */
SMX_API enum smx_status smx_invoke_runtime(smx_runtime_t runtime);

/** As smx_invoke_runtime, on any executor instead of the runtime's pool. */
SMX_API enum smx_status smx_invoke_runtime_with_executor(smx_runtime_t runtime, const struct smx_executor* executor);

/**
 * Describes the plan after fusion, with one line for each operator in the order of running and nothing else.
 *
 * @param buffer receives as much of the text as fits in `capacity` bytes, and a terminator. It may be NULL if
 *   `capacity` is 0.
 * @param length_out is NULL, or receives the whole text's length without the terminator.
 */
SMX_API enum smx_status smx_dump_runtime(smx_runtime_t runtime, char* buffer, size_t capacity, size_t* length_out);

/** Frees a runtime. NULL is allowed. */
SMX_API enum smx_status smx_delete_runtime(smx_runtime_t runtime);

#ifdef __cplusplus
}
#endif

#endif /* SMXPACK_H_ */
