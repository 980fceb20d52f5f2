// What SMXPACK's three interfaces share in the race.
#pragma once

#include <smxpack.h>

#include <stdexcept>

#include "bench/race/contender.h"
#include "bench/race/contenders/pool.h"

namespace smx::race {

inline void check(smx_status status) {
  if (status != smx_status_success) throw std::runtime_error(smx_last_error());
}

Call prepare_subgraph(const Workload& workload, const Pool& pool);

}  // namespace smx::race
