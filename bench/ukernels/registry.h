// Registers benchmarks by walking the tables of microkernels that dispatch uses.
#pragma once

#include <functional>
#include <string>

#include "bench/support.h"
#include "src/targets/target.h"
#include "test/support/datatype.h"

namespace smx::bench {

// The elements in a call, unless a benchmark's name gives a shape. An input and an output of f32 fit in L1.
constexpr size_t kLength = 2048;

// One instruction set's kernels for one compute type.
struct Table {
  std::string name;
  const ComputeKernels* kernels;
  const FusedKernels* fused;
  const ElementwiseKernels* elementwise;
  smx_datatype number_type;
};

inline std::string join(const std::string& name, const std::string& part) {
  return part.empty() ? name : name + "/" + part;
}

// Adds "KERNEL/ISA/COMPUTE_TYPE/DETAIL", where `body` makes its buffers and calls measure().
inline void add(const std::string& kernel, const Table& table, const std::string& detail,
                const std::function<void(benchmark::State&)>& body) {
  benchmark::RegisterBenchmark(join(join(kernel, table.name), detail).c_str(), body);
}

// Calls `add_benchmarks` on every table that this CPU can run. It returns a value so that it can run before main().
inline bool for_each_table(void (*add_benchmarks)(const Table&)) {
  for (const Target* target : available_targets()) {
    add_benchmarks({std::string(target->name) + "/f32", &target->f32, &target->fused_f32, &target->elementwise_f32,
                    smx_datatype_fp32});
    add_benchmarks({std::string(target->name) + "/f64", &target->f64, &target->fused_f64, &target->elementwise_f64,
                    smx_datatype_fp64});
  }
  return true;
}

}  // namespace smx::bench
