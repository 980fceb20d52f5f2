// Each microkernel of the steps before and after a softmax, on every instruction set that this CPU has.
#include "bench/ukernels/registry.h"

namespace smx::bench {
namespace {

using benchmark::State;

// `call` gets a block of random numbers and as many random elements of `type`.
template <class Call>
void add_stage(const std::string& name, const Table& table, const std::string& detail, smx_datatype type, Call call) {
  add(name, table, detail, [=](State& state) {
    const Buffer numbers = random_buffer(table.number_type, kLength), elements = random_buffer(type, kLength);
    const Block block = {.data = numbers.get(), .rows = 1, .length = kLength, .row_stride = kLength};
    const Strided strided = {.data = elements.get(), .row_stride = kLength, .stride = 1};
    measure(state, kLength, [&] { call(block, strided); });
  });
}

void add_conversions(const Table& table, smx_datatype type) {
  if (const auto load = table.kernels->load[type]) {
    add_stage("load", table, test::type_name(type), type,
              [=](const Block& block, const Strided& from) { load(block, from, kQuantizedScale, 0); });
  }
  if (const auto store = table.kernels->store[type]) {
    add_stage("store", table, test::type_name(type), type,
              [=](const Block& block, const Strided& to) { store(block, to, kQuantizedScale, 0); });
  }
}

void add_combination(const Table& table, const std::string& detail, bool biased, bool masked) {
  const std::shared_ptr<void> bias = biased ? random_buffer(table.number_type, kLength) : std::shared_ptr<void>();
  const std::shared_ptr<void> mask = masked ? random_buffer(smx_datatype_bool, kLength) : std::shared_ptr<void>();
  add_stage("combine", table, detail, table.number_type, [=](const Block& block, const Strided& x) {
    table.kernels->combine(block, {.x = x,
                                   .bias = {bias.get(), kLength, 1},
                                   .mask = {mask.get(), kLength, 1},
                                   .scale = 0.125,
                                   .mask_value = -test::kInf});
  });
}

void add_stages(const Table& table) {
  const ComputeKernels* kernels = table.kernels;
  for (size_t type = 0; type < kDatatypeCount; ++type) add_conversions(table, static_cast<smx_datatype>(type));
  add_combination(table, "scale", false, false);
  add_combination(table, "bias", true, false);
  add_combination(table, "bias_and_mask", true, true);
  // With a slope above 1 at zero, applying the cap again and again does not shrink the numbers to nothing.
  add_stage("soft_cap", table, "", table.number_type,
            [=](const Block& block, const Strided&) { kernels->soft_cap(block, 0.04, 30); });
  add_stage("bound", table, "", table.number_type, [=](const Block& block, const Strided&) {
    const Range live = {block.length / 4, block.length / 2};
    kernels->bound({block.data, 1, block.length, 0}, &live);
  });
  add_stage("zero_nans", table, "", table.number_type,
            [=](const Block& block, const Strided&) { kernels->zero_nans(block); });
  add_stage("fill", table, "", table.number_type,
            [=](const Block& block, const Strided&) { kernels->fill(block.data, block.length, 0); });
}

const bool kAdded = for_each_table(add_stages);

}  // namespace
}  // namespace smx::bench
