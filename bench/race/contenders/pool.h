// A pthreadpool that a call can own.
#pragma once

#include <pthreadpool.h>

#include <memory>

#include "bench/race/problem.h"

namespace smx::race {

using Pool = std::shared_ptr<pthreadpool>;

// Null for one thread.
inline Pool make_pool(const Problem& problem) {
  return problem.threads == 1 ? nullptr : Pool(pthreadpool_create(problem.threads), pthreadpool_destroy);
}

}  // namespace smx::race
