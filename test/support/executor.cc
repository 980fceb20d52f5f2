#include "test/support/executor.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "test/support/environment.h"

namespace smx::test {

void ThreadExecutor::parallel_for(void* context, void (*task)(void*, size_t), void* argument, size_t count) {
  const auto* self = static_cast<const ThreadExecutor*>(context);
  self->tasks_run_ += count;
  std::atomic<size_t> taken = 0;
  const auto work = [&] {
    // Relaxed, so that the executor orders no task before another and hides no race between them.
    for (size_t i = 0; (i = taken.fetch_add(1, std::memory_order_relaxed)) < count;) task(argument, count - 1 - i);
  };
  std::vector<std::thread> workers;
  const size_t threads = SMX_TEST_HAS_THREADS ? std::min(self->executor_.num_threads, count) : 1;
  for (size_t i = 1; i < threads; ++i) workers.emplace_back(work);
  work();
  for (std::thread& worker : workers) worker.join();
}

}  // namespace smx::test
