// The rule that turns a static causal or sliding-window mask into bounds, so that the softmax skips what is masked.
#include <cmath>
#include <limits>

#include "src/subgraph/passes/passes.h"
#include "src/subgraph/passes/rewrite.h"

namespace smx::subgraph {
namespace {

// The keys k of query q for which lowest <= k - q <= highest.
struct Band {
  ptrdiff_t lowest = std::numeric_limits<ptrdiff_t>::max(), highest = std::numeric_limits<ptrdiff_t>::min();
};

// The band that a mask keeps in each of its matrices, if that is all it does.
std::optional<Band> band_of(const Value& mask, bool inverted) {
  const auto queries = static_cast<ptrdiff_t>(mask.shape.end()[-2]),
             keys = static_cast<ptrdiff_t>(mask.shape.end()[-1]);
  const auto rows = static_cast<ptrdiff_t>(mask.shape.elements()) / keys;
  const auto* bytes = static_cast<const uint8_t*>(mask.static_data);
  Band band;
  ptrdiff_t kept = 0;
  for (ptrdiff_t row = 0; row < rows; ++row) {
    for (ptrdiff_t key = 0, query = row % queries; key < keys; ++key) {
      if ((*bytes++ != 0) == inverted) continue;
      band = {std::min(band.lowest, key - query), std::max(band.highest, key - query)};
      ++kept;
    }
  }
  if (kept == 0) return std::nullopt;
  // All that is kept lies in the band, so it fills the band if the counts agree.
  for (ptrdiff_t row = 0; row < rows; ++row) {
    const ptrdiff_t query = row % queries;
    kept -=
        std::clamp<ptrdiff_t>(query + band.highest + 1, 0, keys) - std::clamp<ptrdiff_t>(query + band.lowest, 0, keys);
  }
  return kept == 0 ? std::optional(band) : std::nullopt;
}

// Whether -inf stays -inf when any element of the value is added to it.
bool preserves_minus_infinity(const Value& bias) {
  if (!bias.is_static()) return false;
  for (size_t i = 0, count = bias.shape.elements(); i < count; ++i) {
    if (!(static_element(bias, i) < INFINITY)) return false;
  }
  return true;
}

// Bounds ignore what lies outside them, even NaN, so the mask must do so too.
bool discards_what_it_drops(const Graph& graph, const Node& softmax) {
  const smx_mask_mode mode = softmax.softmax.mask_mode;
  if (mode == smx_mask_mode_ignore) return true;
  if (mode == smx_mask_mode_add || softmax.softmax.mask_value != -INFINITY) return false;
  return mode == smx_mask_mode_fill || softmax.inputs[kBias] == kNone ||
         preserves_minus_infinity(graph.values[softmax.inputs[kBias]]);
}

}  // namespace

bool turn_mask_into_bounds(Graph& graph, Node& node) {
  if (node.type != smx_node_type_softmax || node.inputs[kMask] == kNone) return false;
  const Value& mask = graph.values[node.inputs[kMask]];
  // A dimension of 1 could be broadcast to any size, which bounds would not follow.
  if (!mask.is_static() || mask.shape.rank < 2 || mask.shape.end()[-1] < 2 || mask.shape.end()[-2] < 2) return false;
  if (!is_along_last_axis(graph, node) || has_bounds(node) || node.inputs[kOffsets] != kNone) return false;
  if (!discards_what_it_drops(graph, node)) return false;
  const std::optional<Band> band = band_of(mask, node.has(SMX_FLAG_INVERT_MASK));
  if (!band) return false;

  const bool reaches_first_key = band->lowest == 1 - static_cast<ptrdiff_t>(mask.shape.end()[-2]);
  node.flags = (node.flags & ~SMX_FLAG_INVERT_MASK) | SMX_FLAG_CAUSAL;
  node.softmax.query_offset = band->highest;
  node.softmax.window = reaches_first_key ? 0 : band->highest - band->lowest + 1;
  node.softmax.mask_mode = smx_mask_mode_ignore;
  node.softmax.mask_value = 0;
  set_input(graph, node, kMask, kNone);
  return true;
}

}  // namespace smx::subgraph
