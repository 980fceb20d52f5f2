// The parallel-for, over whatever executor the caller gave.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "smxpack.h"
#include "src/platform/error.h"

namespace smx {

// As smx_pthreadpool_executor; `flags` may hold SMX_FLAG_YIELD_WORKERS.
smx_executor pool_executor(pthreadpool_t threadpool, uint32_t flags);

inline smx_status check_executor(const smx_executor* executor) {
  SMX_REQUIRE(executor == nullptr || executor->num_threads <= 1 || executor->parallel_for != nullptr,
              "executor has %zu threads but its parallel_for is NULL", executor->num_threads);
  return smx_status_success;
}

// How many tasks to cut `elements` of work into. A task is worth some 4 microseconds at the least: a spinning worker
// then pays for itself, and the caller finishes such a job alone before a sleeping one has woken.
inline size_t task_count(const smx_executor* executor, size_t elements) {
  constexpr size_t kTaskElements = 32768;
  constexpr size_t kTasksPerThread = 4;
  if (executor == nullptr || executor->num_threads <= 1 || elements < 2 * kTaskElements) return 1;
  const size_t threads = std::min(executor->num_threads, elements / kTaskElements);
  return threads * std::clamp<size_t>(elements / (threads * 8 * kTaskElements), 1, kTasksPerThread);
}

// Where part `index` begins when `count` items are cut into `parts` nearly equal parts.
inline size_t part_begin(size_t count, size_t parts, size_t index) {
  return count / parts * index + std::min(index, count % parts);
}

// Calls body(begin, end) on disjoint ranges that cover [0, count), which together hold `elements` of work.
template <class Body>
void parallel_ranges(const smx_executor* executor, size_t count, size_t elements, const Body& body) {
  struct Job {
    const Body& body;
    size_t count, tasks;
  } job = {body, count, std::min(count, task_count(executor, elements))};
  if (job.tasks <= 1) return body(size_t{0}, count);
  const auto task = [](void* argument, size_t index) {
    const Job& job = *static_cast<const Job*>(argument);
    job.body(part_begin(job.count, job.tasks, index), part_begin(job.count, job.tasks, index + 1));
  };
  executor->parallel_for(executor->context, task, &job, job.tasks);
}

}  // namespace smx
