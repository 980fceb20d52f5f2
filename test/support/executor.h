// An executor on std::thread, which ThreadSanitizer understands.
#pragma once

#include <cstddef>

#include "smxpack.h"

namespace smx::test {

// Hands out tasks last to first, so that code which counts on their order fails even where there are no threads.
class ThreadExecutor {
 public:
  explicit ThreadExecutor(size_t threads) : executor_{parallel_for, this, threads} {}
  ThreadExecutor(const ThreadExecutor&) = delete;
  ThreadExecutor& operator=(const ThreadExecutor&) = delete;

  [[nodiscard]] const smx_executor* get() const { return &executor_; }
  // How many tasks the library has asked for so far.
  [[nodiscard]] size_t tasks_run() const { return tasks_run_; }

 private:
  static void parallel_for(void* context, void (*task)(void*, size_t), void* argument, size_t count);

  smx_executor executor_;
  mutable size_t tasks_run_ = 0;
};

}  // namespace smx::test
