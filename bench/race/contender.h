// What a library implements to enter the race.
//
// Each contender is a module with its own symbol scope, because PyTorch exports its own pthreadpool and cpuinfo, which
// the loader would otherwise mix with the ones that SMXPACK and XNNPACK use.
#pragma once

#include <functional>
#include <string>

#include "bench/race/workload.h"

namespace smx::race {

// One timed call. It owns whatever it needs, but for the workload.
using Call = std::function<void()>;

struct Contender {
  // Does everything that can be done ahead of the call. Returns nothing if the library cannot compute the problem.
  Call (*prepare)(const Workload& workload);
  // A framework's fixed cost for each call is measured on a tiny tensor and taken off, which leaves its kernels' time.
  bool discount_call_cost = false;
  std::string version;
};

}  // namespace smx::race

// The one symbol that a module exports. `isa` is the cap on instruction sets, or empty.
extern "C" [[gnu::visibility("default")]] void enter_race(const std::string& isa, smx::race::Contender& contender);
