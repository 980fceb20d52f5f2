// The limit: one copy of the logits, shared evenly among the threads.
#include <cstring>

#include "bench/race/contender.h"
#include "bench/race/contenders/pool.h"

namespace smx::race {
namespace {

struct Copy {
  Array from;
  Array to;
  size_t bytes;
  size_t parts;
};

void copy_part(void* context, size_t part) {
  const Copy& copy = *static_cast<Copy*>(context);
  const size_t start = copy.bytes * part / copy.parts;
  std::memcpy(copy.to.as<char>() + start, copy.from.as<char>() + start, copy.bytes * (part + 1) / copy.parts - start);
}

Call prepare(const Workload& workload) {
  const Array& logits = workload.logits;
  const bool fits = workload.output.bytes() >= logits.bytes() && !workload.problem.in_place;
  Copy copy = {logits, fits ? workload.output : Array(logits.type, logits.dims), logits.bytes(),
               workload.problem.threads};
  if (copy.parts == 1) return [copy] { std::memcpy(copy.to.data, copy.from.data, copy.bytes); };
  return [copy, pool = make_pool(workload.problem)]() mutable {
    pthreadpool_parallelize_1d(pool.get(), copy_part, &copy, copy.parts, 0);
  };
}

}  // namespace
}  // namespace smx::race

void enter_race(const std::string& /*isa*/, smx::race::Contender& contender) {
  contender = {smx::race::prepare, false, ""};
}
