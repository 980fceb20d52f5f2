// Values and nodes: what a subgraph records, the passes rewrite and a runtime runs.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "smxpack.h"
#include "src/operators/datatype.h"
#include "src/subgraph/array.h"

namespace smx::subgraph {

using ValueId = uint32_t;
// No value, or no node.
inline constexpr uint32_t kNone = SMX_INVALID_VALUE_ID;
inline constexpr size_t kUnknown = SMX_UNKNOWN_SIZE;

// Until a runtime has worked them out, the rank and any dimension may be kUnknown.
struct Shape {
  size_t rank;
  size_t dims[SMX_MAX_TENSOR_DIMS];

  [[nodiscard]] const size_t* begin() const { return dims; }
  [[nodiscard]] const size_t* end() const { return dims + rank; }
  [[nodiscard]] bool known() const { return rank != kUnknown && std::find(begin(), end(), kUnknown) == end(); }
  // The shape must be known.
  [[nodiscard]] size_t elements() const {
    size_t product = 1;
    for (const size_t dim : *this) product *= dim;
    return product;
  }
};

// A tensor's dimensions in the order that they have in memory, outermost first.
using DimOrder = std::array<uint8_t, SMX_MAX_TENSOR_DIMS>;
inline constexpr DimOrder kRowMajor = {0, 1, 2, 3, 4, 5, 6, 7};

struct Value {
  // smx_datatype_invalid for an id that is reserved but not defined.
  smx_datatype datatype = smx_datatype_invalid;
  uint32_t flags = 0;
  float scale = 1;
  int32_t zero_point = 0;
  Shape shape = {};
  const void* static_data = nullptr;
  // The index of the node that computes it.
  uint32_t producer = kNone;

  // The rest is a runtime's.
  // How many node inputs name it, plus one if it is an external output.
  uint32_t uses = 0;
  // The value whose memory holds it: itself, unless it is a view.
  ValueId storage = kNone;
  DimOrder order = kRowMajor;
  // The rest is kept only for values that are their own storage.
  void* data = nullptr;
  // The first node that writes this memory, and the last that touches it.
  uint32_t first_write = kNone, last_access = 0;

  [[nodiscard]] bool is_input() const { return (flags & SMX_VALUE_FLAG_EXTERNAL_INPUT) != 0; }
  [[nodiscard]] bool is_output() const { return (flags & SMX_VALUE_FLAG_EXTERNAL_OUTPUT) != 0; }
  [[nodiscard]] bool is_external() const { return flags != 0; }
  [[nodiscard]] bool is_static() const { return static_data != nullptr; }
  [[nodiscard]] size_t bytes() const { return shape.elements() * type_size(datatype); }
  [[nodiscard]] bool is_row_major() const { return order == kRowMajor; }
};

// Where a node keeps each of its values.
enum SoftmaxInput : uint8_t { kLogits, kBias, kMask, kLengths, kOffsets, kSinks };
enum CrossEntropyInput : uint8_t { kTargets = 1, kWeights };
enum SelectInput : uint8_t { kCondition, kIfTrue, kIfFalse };
enum SecondOutput : uint8_t { kGradient = 1, kIndices = 1 };
inline constexpr size_t kMaxInputs = 6, kMaxOutputs = 2;

// The numbers of smx_softmax_options. Here no zero stands for 1.
struct SoftmaxParameters {
  double scale, temperature, soft_cap, mask_value;
  smx_mask_mode mask_mode;
  int64_t query_offset;
  size_t window;
};

struct CrossEntropyParameters {
  smx_reduction reduction;
  int64_t ignore_index;
  double label_smoothing;
};

struct Clamp {
  float min, max;

  [[nodiscard]] bool limits() const { return min != -INFINITY || max != INFINITY; }
};

struct Node {
  smx_node_type type;
  uint32_t flags = 0;
  std::array<ValueId, kMaxInputs> inputs = {kNone, kNone, kNone, kNone, kNone, kNone};
  std::array<ValueId, kMaxOutputs> outputs = {kNone, kNone};
  // In a runtime it is never negative.
  int32_t axis = 0;
  // Set by a pass; the node is dropped once all have run.
  bool removed = false;
  union {
    // A reshape's target, or a transpose's permutation.
    Shape shape = {};
    SoftmaxParameters softmax;
    CrossEntropyParameters cross_entropy;
    size_t k;
    Clamp clamp;
  };

  [[nodiscard]] bool has(uint32_t any_flag) const { return (flags & any_flag) != 0; }
  [[nodiscard]] bool has_axis() const { return type <= smx_node_type_cross_entropy; }
  [[nodiscard]] bool is_arithmetic() const { return type >= smx_node_type_add && type <= smx_node_type_divide; }
  [[nodiscard]] bool moves_elements() const { return type == smx_node_type_reshape || type == smx_node_type_transpose; }
};

struct Graph {
  explicit Graph(const smx_allocator& allocator) : values(allocator), nodes(allocator) {}

  Array<Value> values;
  Array<Node> nodes;
};

// Calls visit(id) for each value that is present.
template <size_t kCount, class Visit>
void for_each_value(const std::array<ValueId, kCount>& ids, const Visit& visit) {
  for (const ValueId id : ids) {
    if (id != kNone) visit(id);
  }
}

}  // namespace smx::subgraph

struct smx_subgraph {
  smx_allocator allocator;
  uint32_t external_value_ids = 0;
  smx::subgraph::Graph graph{allocator};
};
