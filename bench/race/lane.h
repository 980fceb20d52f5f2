// One contender on one workload, ready to be timed batch by batch.
#pragma once

#include <memory>

#include "bench/race/contender.h"
#include "bench/race/reference.h"

namespace smx::race {

// The best that a lane has done so far.
struct Standing {
  bool supported = false;
  Accuracy accuracy;
  // For one call, less the fixed cost where the contender has it discounted.
  double seconds = 0;
};

class Lane {
 public:
  virtual ~Lane() = default;

  // The first batch prepares the call and checks its output.
  virtual Standing run_batch() = 0;
};

// A null `reference` skips the check. A workload for several threads gets a process of its own, which is stopped
// between batches, because idle thread pools spin and would slow the next contender.
std::unique_ptr<Lane> open_lane(const Contender& contender, const Workload& workload, const Reference* reference);

}  // namespace smx::race
