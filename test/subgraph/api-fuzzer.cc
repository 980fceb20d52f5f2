// A libFuzzer target that reads its input as a sequence of subgraph and runtime calls, mostly sensible and sometimes
// not. Every runtime is made twice, fused and unfused. Beside what the sanitizers find, it stops if the two disagree on
// a status or a shape, if a failure leaves no message, if setup or invoke allocates, or if memory is not returned.
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

#include "smxpack.h"
#include "src/platform/allocator.h"
#include "test/support/allocator.h"
#include "test/support/datatype.h"

namespace smx::test {
namespace {

using Id = uint32_t;
using Dims = std::vector<size_t>;
using Bytes = std::vector<uint8_t>;

constexpr Id kAbsent = SMX_INVALID_VALUE_ID;
constexpr size_t kMaxElements = 10000, kMaxArenaBytes = 1 << 18;
constexpr double kNumbers[] = {0, 1, -kInf, 0.125, -2, 50, -1e9, kInf, kNaN, 1e-40, 3e38};

void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "%s (last error: %s)\n", what, smx_last_error());
  std::abort();
}

bool ok(smx_status status) {
  require(status == smx_status_success || smx_last_error()[0] != '\0', "a failure left no message");
  return status == smx_status_success;
}

class Session {
 public:
  Session(const uint8_t* data, size_t size) : data_(data, size), allocator_(rarely() ? below(40) : SIZE_MAX) {
    // Huge shapes are welcome, but not the time that computing them would take.
    smx_allocator limited = current_allocator();
    static const auto counted = limited.aligned_allocate;
    limited.aligned_allocate = [](void* context, size_t alignment, size_t bytes) {
      return bytes <= kMaxArenaBytes ? counted(context, alignment, bytes) : nullptr;
    };
    smx_initialize(&limited);
  }

  void run() {
    ok(smx_create_subgraph(below(3), 0, &subgraph_));
    while (data_.remaining_bytes() != 0) call();
    create_runtimes();
    execute();
    for (smx_runtime_t runtime : runtimes_) smx_delete_runtime(runtime);
    smx_delete_subgraph(subgraph_);
    require(allocator_.live_blocks() == 0, "memory was not returned");
  }

 private:
  struct Value {
    Id id;
    smx_datatype type;
    uint32_t flags;
  };

  // Once the input runs out, every choice is the first, so that one is the ordinary one.
  size_t below(size_t count) { return data_.ConsumeIntegralInRange<size_t>(0, count - 1); }
  bool rarely() { return below(32) == 31; }
  bool sometimes() { return below(4) == 3; }
  double number() { return data_.PickValueInArray(kNumbers); }
  uint32_t flags() { return sometimes() ? below(256) << 8 | (sometimes() ? 1U << below(8) : 0) : 0; }
  int32_t axis() { return rarely() ? data_.ConsumeIntegral<int32_t>() : static_cast<int32_t>(below(6)) % 4 - 1; }
  smx_datatype type(smx_datatype usual) { return sometimes() ? static_cast<smx_datatype>(below(16)) : usual; }

  Dims dims(size_t rank) {
    constexpr size_t kSizes[] = {1, 2, 3, 4, 4, 0, 17, 300, 5000, SMX_UNKNOWN_SIZE, SMX_SAME_SIZE, size_t{1} << 31};
    Dims result(rank);
    for (size_t& dim : result) dim = kSizes[below(std::size(kSizes))];
    return result;
  }
  Dims dims() { return dims(rarely() ? below(10) : below(5)); }

  // Exactly as large as the tensor, so that AddressSanitizer sees any stray access. NULL if that is too large.
  void* buffer(smx_datatype type, const Dims& shape) {
    double count = 1;
    for (const size_t dim : shape) count *= static_cast<double>(dim);
    const bool is_storable =
        type != smx_datatype_invalid && type <= kBool && (type < smx_datatype_qint32 || type > smx_datatype_qcint32);
    if (count > kMaxElements || !is_storable) return nullptr;
    const size_t size = element_size(type), columns = shape.empty() ? 1 : shape.back();
    Bytes& bytes = buffers_.emplace_back(static_cast<size_t>(count) * size);
    const bool is_integer = type >= kI32 || is_quantized(type);
    const double usual = is_integer ? 1 : number(), other = is_integer ? static_cast<double>(below(6)) : number();
    const bool is_triangle = sometimes();
    for (size_t i = 0; i * size < bytes.size(); ++i) {
      store(type, &bytes[i * size], (is_triangle ? i % columns <= i / columns : i % 3 == 0) ? usual : other);
    }
    return bytes.data();
  }

  Id define_value(smx_datatype type, size_t rank, const size_t* dims, const void* data, uint32_t flags) {
    Id id = kAbsent;
    const Id external_id = rarely() ? below(4) : kAbsent;
    const auto zero_point = static_cast<int32_t>(is_quantized(type) && sometimes() ? below(300) : 0);
    const auto scale = static_cast<float>(is_quantized(type) && sometimes() ? number() : 0.125);
    if (ok(is_quantized(type) ? smx_define_quantized_tensor_value(subgraph_, type, zero_point, scale, rank, dims, data,
                                                                  external_id, flags, &id)
                              : smx_define_tensor_value(subgraph_, type, rank, dims, data, external_id, flags, &id))) {
      values_.push_back({id, type, flags});
    }
    return id;
  }

  // A new static value or external input.
  Id source(smx_datatype usual_type) {
    const smx_datatype datatype = type(usual_type);
    // Fusion looks for static scalars.
    const bool is_static = below(2) == 1;
    const Dims shape = is_static && usual_type == kF32 && !sometimes() ? Dims{} : dims();
    const void* data = is_static ? buffer(datatype, shape) : nullptr;
    const uint32_t flags = rarely() ? below(8) : data != nullptr ? 0 : SMX_VALUE_FLAG_EXTERNAL_INPUT;
    return define_value(datatype, shape.size(), shape.data(), data, flags);
  }

  Id any_id() { return rarely() ? kAbsent : below(values_.size() + 2); }
  Id operand(smx_datatype usual_type) { return sometimes() ? any_id() : source(usual_type); }
  Id optional(smx_datatype usual_type) { return sometimes() ? operand(usual_type) : kAbsent; }
  // Usually the latest result, so that chains form.
  Id latest() { return latest_ == kAbsent || sometimes() ? operand(kF32) : latest_; }

  Id result(smx_datatype usual_type) {
    if (rarely()) return any_id();
    const smx_datatype datatype = type(usual_type);
    const uint32_t flags = sometimes() || data_.remaining_bytes() < 8 ? SMX_VALUE_FLAG_EXTERNAL_OUTPUT : 0;
    const bool has_shape = rarely();
    const Dims shape = has_shape ? dims() : Dims{};
    return define_value(datatype, has_shape ? shape.size() : SMX_UNKNOWN_SIZE, shape.data(), nullptr, flags);
  }

  smx_status define_softmax(Id x, Id y) {
    if (!sometimes()) return smx_define_softmax_nd(subgraph_, axis(), x, y, flags());
    const smx_softmax_options options = {.scale = number(),
                                         .temperature = number(),
                                         .soft_cap = number(),
                                         .mask_mode = static_cast<smx_mask_mode>(below(4)),
                                         .mask_value = number(),
                                         .query_offset = sometimes() ? data_.ConsumeIntegral<int64_t>() : 0,
                                         .window = rarely() ? data_.ConsumeIntegral<size_t>() : below(3)};
    const Id ids[] = {optional(kF32), optional(kBool), optional(kI32), optional(kI64), optional(kF32)};
    return smx_define_softmax_with_options(subgraph_, axis(), &options, x, ids[0], ids[1], ids[2], ids[3], ids[4], y,
                                           flags());
  }

  smx_status define_node(smx_node_type node, Id x, Id y) {
    constexpr std::array kArithmetic = {smx_define_add2, smx_define_subtract, smx_define_multiply2, smx_define_divide};
    constexpr std::array kUnary = {smx_define_is_nan, smx_define_tanh, smx_define_log, smx_define_convert};
    switch (node) {
      case smx_node_type_softmax:
        return define_softmax(x, y);
      case smx_node_type_logsumexp:
        return smx_define_logsumexp(subgraph_, axis(), x, y, flags());
      case smx_node_type_cross_entropy: {
        const smx_cross_entropy_options options = {flags(), static_cast<smx_reduction>(below(4)), 1, number()};
        return smx_define_cross_entropy(subgraph_, axis(), &options, x, operand(kI64), optional(kF32), y,
                                        sometimes() ? result(kF32) : kAbsent, 0);
      }
      case smx_node_type_softmax_top_k:
        return smx_define_softmax_top_k(subgraph_, below(20), x, y, result(kI32), flags());
      case smx_node_type_top_k:
        return smx_define_top_k(subgraph_, below(20), x, y, result(kI64), flags());
      case smx_node_type_select: {
        const Id condition = operand(kBool), other = operand(kF32);
        return below(2) == 0 ? smx_define_select(subgraph_, condition, x, other, y, 0)
                             : smx_define_select(subgraph_, condition, other, x, y, 0);
      }
      case smx_node_type_reshape: {
        const Dims shape = dims();
        return smx_define_static_reshape(subgraph_, shape.size(), shape.data(), x, y, 0);
      }
      case smx_node_type_transpose: {
        Dims perm(below(5));
        for (size_t i = 0; i < perm.size(); ++i) {
          perm[i] = rarely() ? 1 : i;
          std::swap(perm[i], perm[below(i + 1)]);
        }
        return smx_define_static_transpose(subgraph_, perm.size(), perm.data(), x, y, 0);
      }
      default:
        if (node >= smx_node_type_is_nan) return kUnary[node - smx_node_type_is_nan](subgraph_, x, y, 0);
        const auto min = static_cast<float>(rarely() ? number() : -kInf);
        return kArithmetic[node - smx_node_type_add](subgraph_, min, INFINITY, x, operand(kF32), y, 0);
    }
  }

  void add_node() {
    const auto node = sometimes() ? smx_node_type_softmax : static_cast<smx_node_type>(below(16));
    const Id x = latest(), y = result(node == smx_node_type_is_nan ? kBool : kF32);
    if (ok(define_node(node, x, y)) && node != smx_node_type_is_nan) latest_ = y;
  }

  // Makes a call on both runtimes, which must answer alike unless one runs out of memory.
  template <class Call>
  bool on_both(const Call& call) {
    const smx_status fused = call(runtimes_[0]), unfused = call(runtimes_[1]);
    if (fused == smx_status_out_of_memory || unfused == smx_status_out_of_memory) {
      delete_runtimes();
      return false;
    }
    require(fused == unfused, "fusion changed a status");
    return ok(fused);
  }

  void delete_runtimes() {
    for (smx_runtime_t& runtime : runtimes_) smx_delete_runtime(std::exchange(runtime, nullptr));
  }

  void create_runtimes() {
    delete_runtimes();
    const uint32_t flags = rarely() ? below(128) : 0;
    on_both([&](smx_runtime_t& runtime) {
      const uint32_t fusion = &runtime == runtimes_ ? 0 : SMX_FLAG_NO_OPERATOR_FUSION;
      return smx_create_runtime_v2(subgraph_, nullptr, flags | fusion, &runtime);
    });
  }

  bool get_shape(Id id, Dims& shape) {
    std::vector<Dims> shapes;
    const bool found = on_both([&](smx_runtime_t runtime) {
      size_t rank = 0, dims[SMX_MAX_TENSOR_DIMS];
      const smx_status status = smx_get_external_value_shape(runtime, id, &rank, dims);
      shapes.emplace_back(dims, dims + rank);
      return status;
    });
    require(shapes[0] == shapes[1], "fusion changed a shape");
    shape = shapes[0];
    return found;
  }

  void reshape_input() {
    const Id id = any_id();
    Dims shape;
    shape = get_shape(id, shape) && !rarely() ? dims(shape.size()) : dims();
    on_both([&](smx_runtime_t runtime) { return smx_reshape_external_value(runtime, id, shape.size(), shape.data()); });
  }

  void execute() {
    if (!rarely()) on_both(smx_reshape_runtime);
    std::vector<smx_external_value> externals;
    Dims shape;
    for (const Value& value : values_) {
      if (value.flags == 0 || !get_shape(value.id, shape) || rarely()) continue;
      externals.push_back({value.id, buffer(value.type, shape)});
      // Shares a buffer that is large enough for any tensor, to provoke overlaps.
      if (externals.back().data != nullptr && rarely()) externals.back().data = &shared_[below(3) * 4];
    }
    const size_t allocations = allocator_.allocations();
    for (smx_runtime_t runtime : runtimes_) {
      ok(smx_setup_runtime(runtime, externals.size(), externals.data()));
      ok(smx_invoke_runtime(runtime));
      std::vector<char> text(below(200));
      ok(smx_dump_runtime(runtime, text.data(), text.size(), nullptr));
    }
    require(allocator_.allocations() == allocations, "setup or invoke allocated");
  }

  void call() {
    switch (below(16)) {
      case 11:
        return create_runtimes();
      case 12:
        return reshape_input();
      case 13:
        return execute();
      case 14:
        for (smx_runtime_t runtime : runtimes_) ok(smx_invoke_runtime(runtime));
        return;
      case 15: {
        const smx_datatype types[] = {type(kF32), type(kF32), type(kF32), type(kF32)};
        ok(smx_query_node(static_cast<smx_node_type>(below(16)), below(10), below(5), types, below(4), types + 1));
        if (rarely()) smx_delete_subgraph(std::exchange(subgraph_, nullptr));
        return;
      }
      default:
        return add_node();
    }
  }

  FuzzedDataProvider data_;
  CountingAllocator allocator_;
  smx_subgraph_t subgraph_ = nullptr;
  smx_runtime_t runtimes_[2] = {};
  std::vector<Value> values_;
  std::vector<Bytes> buffers_;
  Bytes shared_ = Bytes((kMaxElements + 1) * sizeof(double));
  Id latest_ = kAbsent;
};

}  // namespace
}  // namespace smx::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  smx::test::Session(data, size).run();
  return 0;
}
