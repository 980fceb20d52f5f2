// Each microkernel of logsumexp, cross-entropy, top-k and sampling, on every instruction set that this CPU has.
#include <algorithm>
#include <limits>
#include <vector>

#include "bench/ukernels/registry.h"
#include "src/platform/floating-point.h"

namespace smx::bench {
namespace {

// The elements are seen as kRows rows of kChannels, or the reverse where channels must be few.
constexpr size_t kRows = 8, kChannels = kLength / kRows;
constexpr size_t kTop = 8;
constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr Interval kAll = {-kInfinity, kInfinity};
// A logit three deviations up, which about one in a thousand passes.
constexpr float kHigh = 9;

// Random logits, and room for every kernel's results.
struct Work {
  explicit Work(smx_datatype type) : x(random_buffer(type, kLength)), y(random_buffer(type, kLength)) {
    std::ranges::fill(measures.max, kHigh);
    std::ranges::fill(measures.share, 0.5);
  }

  const float* floats() const { return static_cast<const float*>(x.get()); }
  Block block() const { return {x.get(), kRows, kChannels, kChannels}; }
  Picks picks(size_t count) { return {values.data(), indices.data(), count}; }

  Buffer x, y;
  Measures measures = {};
  std::vector<float> values = std::vector<float>(kLength + kPickSlack);
  std::vector<uint32_t> indices = std::vector<uint32_t>(kLength + kPickSlack);
};

// Adds a benchmark of call(kernel, work) unless the table lacks the kernel.
template <class Kernel, class Call>
void add_kernel(const std::string& name, const Table& table, smx_datatype type, size_t elements, Kernel kernel,
                Call call) {
  if (kernel == nullptr) return;
  add(name, table, test::type_name(type), [=](benchmark::State& state) {
    Work work(type);
    const FloatingPointScope scope;
    measure(state, elements, [&] { call(kernel, work); });
  });
}

void add_measures(const Table& table) {
  const FusedKernels& fused = *table.fused;
  const smx_datatype type = table.number_type;
  const auto measure_short_rows = [](auto kernel, Work& w) {
    kernel({w.x.get(), kChannels, kRows, kRows}, w.measures, 0);
  };
  add_kernel("measure_packed", table, type, kLength, fused.measure_packed, measure_short_rows);
  add_kernel("measure_across", table, type, kLength, fused.measure_across, measure_short_rows);
  add_kernel("measure_rows", table, type, kLength, fused.measure_rows,
             [](auto kernel, Work& w) { kernel(w.block(), w.measures, 0); });
  add_kernel("measure_columns", table, type, kLength, fused.measure_columns,
             [](auto kernel, Work& w) { kernel(w.block(), 0, w.measures, 0); });
  const Partial partial = table.kernels->softmax[type].rpartial(Work(type).x.get(), kLength);
  add_kernel("measure_partial", table, type, 1, fused.measure_partial,
             [=](auto kernel, Work& w) { kernel(partial, w.measures, 0); });
  add_kernel("rescale", table, type, kLength, fused.rescale, [](auto kernel, Work& w) {
    kernel({w.block(), false}, {w.measures.max, w.measures.share, nullptr, nullptr}, w.y.get(), kChannels);
  });
  add_kernel("add_gaps", table, type, kLength, fused.add_gaps,
             [](auto kernel, Work& w) { kernel({w.block(), false}, w.measures.max, nullptr, 1, w.measures.log); });
  add_kernel("scalar_log", table, type, 1, fused.log, [](auto kernel, Work&) { kernel(3); });
}

void add_selection(const Table& table) {
  const SelectionKernels& selection = table.fused->selection;
  const auto add_f32 = [&](const std::string& name, size_t elements, auto kernel, auto call) {
    add_kernel(name, table, smx_datatype_fp32, elements, kernel, call);
  };
  add_f32("extremes", kLength, selection.extremes, [](auto kernel, Work& w) { kernel(w.floats(), kLength, kAll); });
  add_f32("floor_of_top", kLength, selection.floor_of_top,
          [](auto kernel, Work& w) { kernel(w.floats(), kLength, kTop); });
  add_f32("collect", kLength, selection.collect, [](auto kernel, Work& w) {
    Picks picks = w.picks(0);
    kernel(w.floats(), kLength, 0, {kHigh, kInfinity}, kLength, picks);
  });
  // It has no branch that depends on the order, so sorting sorted picks costs the same.
  constexpr size_t kSorted = 64;
  add_f32("sort", kSorted, selection.sort, [](auto kernel, Work& w) {
    Picks picks = {static_cast<float*>(w.y.get()), w.indices.data(), kSorted};
    kernel(picks, kSorted);
  });
  add_f32("select_across", kLength, selection.select_across,
          [](auto kernel, Work& w) { kernel({w.x.get(), kChannels, kRows, kRows}, 2, w.picks(0), kChannels); });
  add_f32("weigh", kLength, selection.weigh,
          [](auto kernel, Work& w) { kernel(w.floats(), kLength, {kHigh, 1}, kAll); });
  add_f32("weigh_nested", kLength, selection.weigh_nested, [](auto kernel, Work& w) {
    double weights[kNested] = {};
    kernel(w.floats(), kLength, {kHigh, 1}, {-3, 0, 3, 6}, kInfinity, weights);
  });
}

const bool kAdded = for_each_table(add_measures) && for_each_table(add_selection);

}  // namespace
}  // namespace smx::bench
