// One loop nest for every element-wise node. It cuts the output into tiles that fit in L1; an operand that is not
// already a run of the compute type passes through a buffer. Unlike a softmax it does not flush subnormals.
#include "src/operators/elementwise.h"

#include <cmath>
#include <cstring>

#include "src/operators/loops.h"
#include "src/operators/operator.h"
#include "src/platform/parallel.h"
#include "src/targets/target.h"

namespace smx {
namespace {

// The output comes first.
constexpr size_t kMaxTensors = 4;
constexpr size_t kTileBytes = 4096;
constexpr size_t kSquareSide = 32;
constexpr TypeSet kAnyType = {kNumberTypes.members | kIndexTypes.members | kBoolType.members, "a tensor type"};

using Nest = Loops<kMaxTensors>;

struct TiledTensor : Elements {
  double scale, zero_point;
};

struct Elementwise : smx_operator {
  static constexpr char kMaker[] = "an element-wise node";
  smx_node_type type;
  float min, max;

  size_t tensor_count;
  TiledTensor tensors[kMaxTensors];
  bool is_copy;
  // A tile is `tile_rows` steps of `down` by `tile_length` steps of `along`.
  Nest::Loop along, down;
  Nest outer;
  size_t tile_length, tile_rows;
  const ComputeKernels* compute;
  const ElementwiseKernels* kernels;
};

template <size_t kSize>
void copy_tile(const Block& tile, const Strided& from, const Strided& to) {
  const auto length = static_cast<ptrdiff_t>(tile.length);
  for (ptrdiff_t row = 0; row < static_cast<ptrdiff_t>(tile.rows); ++row) {
    const auto* source = static_cast<const std::array<std::byte, kSize>*>(from.data) + row * from.row_stride;
    auto* target = static_cast<std::array<std::byte, kSize>*>(to.data) + row * to.row_stride;
    if (from.stride == 1 && to.stride == 1) {
      std::memmove(target, source, length * kSize);
    } else {
      for (ptrdiff_t i = 0; i < length; ++i) target[i * to.stride] = source[i * from.stride];
    }
  }
}

// Computes tiles on one thread.
class TileWorker {
 public:
  explicit TileWorker(const Elementwise& op) : op_(op) {}  // NOLINT(*-member-init): the buffers are scratch

  void run(const Offsets<kMaxTensors>& corner, size_t rows, size_t length) {
    corner_ = corner;
    tile_ = {nullptr, rows, length, static_cast<ptrdiff_t>(length)};
    if (op_.is_copy) return copy();
    void* result = holds_numbers(0) ? elements(0).data : buffers_[0];
    if (op_.type == smx_node_type_convert) {
      result = holds_numbers(1) && !holds_numbers(0) ? elements(1).data : load(1, result);
    } else {
      NumberRuns inputs = {};
      for (size_t t = 1; t < op_.tensor_count; ++t) inputs.data[t - 1] = numbers_of(t);
      const ElementwiseKernels& kernels = *op_.kernels;
      kernels.map[op_.type - kFirstMap](inputs, result, rows * length);
      if (op_.min != -INFINITY || op_.max != INFINITY) kernels.clamp(result, rows * length, op_.min, op_.max);
    }
    if (holds_numbers(0)) return;
    const TiledTensor& output = op_.tensors[0];
    op_.compute->store[output.type](tile_at(result), elements(0), output.scale, output.zero_point);
  }

 private:
  Strided elements(size_t t) const {
    return {op_.tensors[t].at(corner_[t]), op_.down.strides[t], op_.along.strides[t]};
  }
  Block tile_at(void* numbers) const { return {numbers, tile_.rows, tile_.length, tile_.row_stride}; }

  bool holds_numbers(size_t t) const {
    const smx_datatype compute_type = op_.compute->number_size == 4 ? smx_datatype_fp32 : smx_datatype_fp64;
    return op_.tensors[t].type == compute_type && op_.along.strides[t] == 1 &&
           (tile_.rows == 1 || op_.down.strides[t] == tile_.row_stride);
  }

  void* load(size_t t, void* numbers) const {
    const TiledTensor& input = op_.tensors[t];
    op_.compute->load[input.type](tile_at(numbers), elements(t), input.scale, input.zero_point);
    return numbers;
  }

  const void* numbers_of(size_t t) {
    if (holds_numbers(t)) return elements(t).data;
    // A broadcast input gives the same tile again and again.
    const Loaded wanted = {corner_[t], tile_.rows, tile_.length};
    if (loaded_[t] != wanted) load(t, buffers_[t]);
    loaded_[t] = wanted;
    return buffers_[t];
  }

  void copy() {
    const size_t size = type_size(op_.tensors[0].type);
    const auto copier = size == 1 ? copy_tile<1> : size == 2 ? copy_tile<2> : size == 4 ? copy_tile<4> : copy_tile<8>;
    Strided from = elements(1);
    if (from.row_stride == 1 && tile_.rows >= kSquareSide) {
      // Whole lines go to a buffer first. With a stride of a power of two, they would evict each other from the cache.
      const auto rows = static_cast<ptrdiff_t>(tile_.rows);
      copier({nullptr, tile_.length, tile_.rows}, {from.data, from.stride, 1}, {buffers_, rows, 1});
      from = {buffers_, 1, rows};
    }
    copier(tile_, from, elements(0));
  }

  struct Loaded {
    ptrdiff_t corner;
    size_t rows, length;
    bool operator==(const Loaded&) const = default;
  };

  alignas(64) std::byte buffers_[kMaxTensors][kTileBytes];
  const Elementwise& op_;
  Offsets<kMaxTensors> corner_;
  Block tile_;
  Loaded loaded_[kMaxTensors] = {};
};

smx_status run_elementwise(const smx_operator& base, const smx_executor* executor) {
  const auto& op = static_cast<const Elementwise&>(base);
  const size_t across = (op.along.size - 1) / op.tile_length + 1, bands = (op.down.size - 1) / op.tile_rows + 1;
  const size_t elements = op.outer.count() * op.down.size * op.along.size;
  parallel_ranges(executor, op.outer.count() * bands * across, elements, [&](size_t begin, size_t end) {
    TileWorker worker(op);
    for (size_t tile = begin; tile < end; ++tile) {
      const size_t column = tile % across * op.tile_length, row = tile / across % bands * op.tile_rows;
      const auto corner = op.outer.offsets_of(tile / across / bands);
      worker.run(corner.advanced(op.down.strides, row).advanced(op.along.strides, column),
                 std::min(op.tile_rows, op.down.size - row), std::min(op.tile_length, op.along.size - column));
    }
  });
  return smx_status_success;
}

// Follows the output through memory. If the first input to differ is transposed, tiles are squares that take whole
// cache lines from both.
void plan_tiles(Elementwise& op, std::span<const size_t> dims,
                const ptrdiff_t (&strides)[kMaxTensors][SMX_MAX_TENSOR_DIMS]) {
  Nest nest;
  nest.clear();
  for (ptrdiff_t stride = 1;; stride = static_cast<ptrdiff_t>(nest.count())) {
    const size_t d = std::find(strides[0], strides[0] + dims.size(), stride) - strides[0];
    if (d == dims.size()) break;
    nest.wrap({dims[d], {{strides[0][d], strides[1][d], strides[2][d], strides[3][d]}}});
  }
  op.along = nest.pop_innermost();
  const auto is_step = [](ptrdiff_t stride) { return stride > 1; };
  const auto& steps = op.along.strides;
  const size_t transposed = std::find_if(steps.begin(), steps.end(), is_step) - steps.begin();
  bool has_down = false;
  for (op.outer.clear(); nest.count() != 1;) {
    const Nest::Loop loop = nest.pop_innermost();
    if (!has_down && (transposed == kMaxTensors || loop.strides[transposed] == 1)) {
      op.down = loop;
      has_down = true;
    } else {
      op.outer.wrap(loop);
    }
  }
  if (!has_down) op.down = op.outer.pop_innermost();

  const size_t capacity = kTileBytes / op.compute->number_size;
  const size_t fewest_rows = transposed != kMaxTensors ? std::min(op.down.size, kSquareSide) : 1;
  op.tile_length = std::min(op.along.size, capacity / fewest_rows);
  op.tile_rows = capacity / op.tile_length;
}

// A bool is staged as the number in its byte.
TiledTensor tiled(const Tensor& tensor, float scale, int32_t zero_point) {
  if (tensor.type == smx_datatype_bool) return {{tensor.data, smx_datatype_quint8}, 1, 0};
  return {tensor, scale, static_cast<double>(zero_point)};
}

}  // namespace

smx_status create_elementwise(smx_node_type type, float min, float max, smx_operator_t* op_out) {
  SMX_TRY(create_operator<Elementwise>(0, 0, op_out));
  auto& op = *static_cast<Elementwise*>(*op_out);
  op.type = type;
  op.min = min;
  op.max = max;
  return smx_status_success;
}

smx_status setup_elementwise(smx_operator_t handle, std::span<const smx_input> inputs, const smx_output& output) {
  Tensor written, read[kMaxTensors - 1];
  ptrdiff_t strides[kMaxTensors][SMX_MAX_TENSOR_DIMS] = {};
  SMX_TRY(read_tensor("output", &output, kAnyType, written));
  std::copy_n(written.strides, written.dims.size(), strides[0]);
  for (size_t i = 0; i < inputs.size(); ++i) {
    SMX_TRY(read_tensor("input", &inputs[i], kAnyType, read[i]));
    SMX_TRY(check_apart_or_in_place(read[i], written));
    SMX_TRY(broadcast(read[i], written, {}, strides[i + 1]));
  }

  auto& op = *static_cast<Elementwise*>(handle);
  if (written.count == 0) {
    op.run = [](const smx_operator&, const smx_executor*) { return smx_status_success; };
    return smx_status_success;
  }
  op.tensor_count = inputs.size() + 1;
  op.tensors[0] = tiled(written, output.scale, output.zero_point);
  bool is_f64 = output.datatype == smx_datatype_fp64;
  for (size_t i = 0; i < inputs.size(); ++i) {
    op.tensors[i + 1] = tiled(read[i], inputs[i].scale, inputs[i].zero_point);
    is_f64 |= inputs[i].datatype == smx_datatype_fp64;
  }
  op.is_copy = op.type == smx_node_type_convert && inputs[0].datatype == output.datatype &&
               inputs[0].scale == output.scale && inputs[0].zero_point == output.zero_point;
  op.compute = is_f64 ? &chosen_target().f64 : &chosen_target().f32;
  op.kernels = is_f64 ? &chosen_target().elementwise_f64 : &chosen_target().elementwise_f32;
  plan_tiles(op, written.dims, strides);
  op.run = run_elementwise;
  return smx_status_success;
}

}  // namespace smx
