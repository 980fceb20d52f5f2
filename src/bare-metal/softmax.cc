// The public calls of a bare-metal build. No table refers to the code for a type, so the linker drops what is not
// called.
#include <algorithm>

#include "smxpack-bare-metal.h"
#include "src/bare-metal/row.h"
#include "src/operators/tensor.h"
#include "src/platform/floating-point.h"

namespace smx {
namespace {

constexpr uint32_t kFlags =
    SMX_FLAG_LOG | SMX_FLAG_FLATTEN_FROM_AXIS | SMX_FLAG_MASKED_ROWS_NAN | SMX_FLAG_NAN_ROWS_ZERO;

struct Walk {
  Loops<2> rows, channels;
  bool is_empty;
};

// Not inlined, so that its tensors have left the stack before the rows are computed.
[[gnu::noinline]] smx_status plan_walk(smx_datatype type, const smx_input* input, const smx_output* output,
                                       int32_t axis, uint32_t flags, Walk& walk) {
  const TypeSet types = {1U << type, ""};
  Tensor x, y;
  Axes axes;
  SMX_TRY(check_flags(flags, kFlags));
  SMX_TRY(read_tensor("input", input, types, x));
  SMX_TRY(read_tensor("output", output, types, y));
  SMX_TRY(check_shape(y, x.dims, "input"));
  SMX_TRY(check_apart_or_in_place(x, y));
  SMX_TRY(read_axis(axis, x.dims.size(), flags, axes));
  SMX_CHECK(!kQuantizedTypes.contains(type) || input->scale <= 0x1p120F, smx_status_unsupported_parameter,
            "input: scale is so large that logits overflow");
  walk.is_empty = x.count == 0;
  walk.rows.clear();
  walk.channels.clear();
  for (size_t d = x.dims.size(); d-- > 0;) {
    (axes.contains(d) ? walk.channels : walk.rows).wrap({x.dims[d], {{x.strides[d], y.strides[d]}}});
  }
  return smx_status_success;
}

template <class E, smx_datatype kType>
smx_status softmax(const smx_input* input, const smx_output* output, int32_t axis, uint32_t flags) {
  Walk walk;
  SMX_TRY(plan_walk(kType, input, output, axis, flags, walk));
  if (walk.is_empty) return smx_status_success;
  const FloatingPointScope scope;
  const Codec<E> codec(*input, *output);
  for (size_t row = 0; row < walk.rows.count(); ++row) {
    const Offsets<2> first = walk.rows.offsets_of(row);
    softmax_row(walk.channels, static_cast<const E*>(input->data) + first[0], static_cast<E*>(output->data) + first[1],
                codec, flags);
  }
  return smx_status_success;
}

// Whether the options ask for no more than their flags.
bool is_plain(const smx_softmax_options& o) {
  const auto is_absent = [](const smx_input* tensor) {
    return tensor->datatype == smx_datatype_invalid && tensor->data == nullptr;
  };
  return (o.flags & SMX_FLAG_CAUSAL) == 0 && (o.scale == 0 || o.scale == 1) &&
         (o.temperature == 0 || o.temperature == 1) && o.soft_cap == 0 && o.window == 0 &&
         std::ranges::all_of(std::array{&o.bias, &o.mask, &o.lengths, &o.offsets, &o.sinks}, is_absent);
}

}  // namespace
}  // namespace smx

smx_status smx_softmax_f32(const smx_input* input, const smx_output* output, int32_t axis, uint32_t flags) {
  return smx::softmax<float, smx_datatype_fp32>(input, output, axis, flags);
}

smx_status smx_softmax_f16(const smx_input* input, const smx_output* output, int32_t axis, uint32_t flags) {
  return smx::softmax<smx::Half, smx_datatype_fp16>(input, output, axis, flags);
}

smx_status smx_softmax_bf16(const smx_input* input, const smx_output* output, int32_t axis, uint32_t flags) {
  return smx::softmax<smx::Bfloat, smx_datatype_bf16>(input, output, axis, flags);
}

smx_status smx_softmax_qs8(const smx_input* input, const smx_output* output, int32_t axis, uint32_t flags) {
  return smx::softmax<int8_t, smx_datatype_qint8>(input, output, axis, flags);
}

smx_status smx_softmax_qu8(const smx_input* input, const smx_output* output, int32_t axis, uint32_t flags) {
  return smx::softmax<uint8_t, smx_datatype_quint8>(input, output, axis, flags);
}

smx_status smx_softmax(const smx_input* input, const smx_output* output, int32_t axis,
                       const smx_softmax_options* options, const smx_executor* /*executor*/) {
  SMX_REQUIRE(input != nullptr, "input is NULL");
  uint32_t flags = 0;
  if (options != nullptr) {
    SMX_TRY(smx::check_reserved(options->reserved));
    SMX_CHECK(smx::is_plain(*options), smx_status_unsupported_parameter, "options has more than flags");
    flags = options->flags;
  }
  switch (input->datatype) {
    case smx_datatype_fp16:
      return smx_softmax_f16(input, output, axis, flags);
    case smx_datatype_bf16:
      return smx_softmax_bf16(input, output, axis, flags);
    case smx_datatype_qint8:
      return smx_softmax_qs8(input, output, axis, flags);
    case smx_datatype_quint8:
      return smx_softmax_qu8(input, output, axis, flags);
    default:  // This refuses the other types.
      return smx_softmax_f32(input, output, axis, flags);
  }
}

const char* smx_isa_name() { return "scalar"; }

const char* smx_last_error() { return ""; }
