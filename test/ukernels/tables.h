// The kernel tables that dispatch chooses from, as test parameters: a kernel cannot be in them and go untested.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "src/platform/floating-point.h"
#include "src/targets/target.h"
#include "test/support/softmax.h"

namespace smx::test {

// One target's kernels for one compute type, and a storage type to try them on.
struct Table {
  const Target* target;
  smx_datatype compute, storage;

  [[nodiscard]] const ComputeKernels& kernels() const { return compute == kF64 ? target->f64 : target->f32; }
};

// Every table for which `exists(kernels, storage type)` holds.
inline std::vector<Table> tables(bool (*exists)(const ComputeKernels&, smx_datatype)) {
  std::vector<Table> all;
  for (const Target* target : available_targets()) {
    for (const smx_datatype compute : {kF32, kF64}) {
      for (size_t type = 0; type < kDatatypeCount; ++type) {
        const Table table = {target, compute, static_cast<smx_datatype>(type)};
        if (exists(table.kernels(), table.storage)) all.push_back(table);
      }
    }
  }
  return all;
}

// Two targets may share a name, so the index is part of it.
inline std::string table_name(const testing::TestParamInfo<Table>& info) {
  return std::string(info.param.target->name) + "_" + type_name(info.param.storage) + "_in_" +
         type_name(info.param.compute) + "_" + std::to_string(info.index);
}

// Calls a kernel in the floating-point state that it expects.
template <class Kernel, class... Arguments>
auto call(Kernel kernel, const Arguments&... arguments) {
  const FloatingPointScope scope;
  return kernel(arguments...);
}

class TableTest : public testing::TestWithParam<Table> {
 protected:
  static const ComputeKernels& kernels() { return GetParam().kernels(); }
  static smx_datatype compute() { return GetParam().compute; }
  static smx_datatype storage() { return GetParam().storage; }
  // Past two rounds of the widest unrolled loop.
  static size_t longest() { return 9 * kernels().lanes + 1; }

  Random random_{1};
};

}  // namespace smx::test
