/**
 * SMXPACK without an operating system: no heap, threads or C++ runtime, and under 1 KB of stack.
 *
 * Of smxpack.h, a bare-metal build has smx_softmax, smx_isa_name and smx_last_error, whose message is always "".
 * smx_softmax there takes no options but the flags below, needs one type for input and output, and ignores its
 * executor. It links the code for every type; each call here links its own type's alone.
 */
#ifndef SMXPACK_BARE_METAL_H_
#define SMXPACK_BARE_METAL_H_

#ifndef SMX_NO_PTHREADPOOL
#define SMX_NO_PTHREADPOOL
#endif
#include "smxpack.h"

#ifdef __cplusplus
extern "C" {
#endif

/**
 * As smx_softmax, from fp32 to fp32.
 *
 * @param flags is any of SMX_FLAG_LOG, _FLATTEN_FROM_AXIS, _MASKED_ROWS_NAN and _NAN_ROWS_ZERO.
 */
enum smx_status smx_softmax_f32(const struct smx_input* input, const struct smx_output* output, int32_t axis,
                                uint32_t flags);

/** As smx_softmax_f32, for fp16. */
enum smx_status smx_softmax_f16(const struct smx_input* input, const struct smx_output* output, int32_t axis,
                                uint32_t flags);

/** As smx_softmax_f32, for bf16. */
enum smx_status smx_softmax_bf16(const struct smx_input* input, const struct smx_output* output, int32_t axis,
                                 uint32_t flags);

/** As smx_softmax_f32, for qint8. The input's scale is at most 2^120. */
enum smx_status smx_softmax_qs8(const struct smx_input* input, const struct smx_output* output, int32_t axis,
                                uint32_t flags);

/** As smx_softmax_qs8, for quint8. */
enum smx_status smx_softmax_qu8(const struct smx_input* input, const struct smx_output* output, int32_t axis,
                                uint32_t flags);

#ifdef __cplusplus
}
#endif

#endif /* SMXPACK_BARE_METAL_H_ */
