#include "bindings/python/native/thread-pool.h"

#include <pthread.h>
#include <smxpack.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace smx::python {
namespace {

using Task = void (*)(void* argument, size_t index);

// Long enough to bridge the Python between two calls, and short enough not to fight another library's threads.
constexpr std::chrono::microseconds kSpinTime(200);

// The caller waits for tasks and never for workers, so a worker that is slow to wake delays nothing.
class ThreadPool {
 public:
  void Run(size_t num_threads, Task task, void* argument, size_t count) {
    const std::unique_lock job(job_mutex_, std::try_to_lock);
    if (!job.owns_lock()) {
      for (size_t index = 0; index < count; index++) task(argument, index);
      return;
    }
    StartWorkers(num_threads - 1);
    task_ = task;
    argument_ = argument;
    back_ = count;
    unfinished_ = count;
    Announce([&] { unclaimed_ = count; });
    for (size_t front = 0; Claim(); front++) Execute(front);
    while (unfinished_ != 0) std::this_thread::yield();
  }

  void StopWorkers() {
    const std::scoped_lock job(job_mutex_);
    Announce([&] { stopping_ = true; });
    for (std::thread& worker : workers_) worker.join();
    workers_.clear();
    stopping_ = false;
  }

 private:
  void StartWorkers(size_t count) {
    try {
      while (workers_.size() < count) workers_.emplace_back([this] { Work(); });
    } catch (const std::system_error&) {
      return;  // The threads that exist do all the work.
    }
  }

  template <typename Change>
  void Announce(Change change) {
    {
      const std::scoped_lock sleep(sleep_mutex_);
      change();
    }
    wake_.notify_all();
  }

  // A successful claim keeps the job alive, and its fields valid, until the matching Execute.
  bool Claim() {
    size_t left = unclaimed_;
    while (left != 0) {
      if (unclaimed_.compare_exchange_weak(left, left - 1)) return true;
    }
    return false;
  }

  void Execute(size_t index) {
    task_(argument_, index);
    unfinished_--;
  }

  // Workers start from the back and the caller from the front, which keeps data in the cache that had it last call.
  void Work() {
    const auto needed = [this] { return unclaimed_ != 0 || stopping_; };
    while (!stopping_) {
      while (Claim()) Execute(--back_);
      const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
      while (!needed() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
      if (!needed()) {
        std::unique_lock sleep(sleep_mutex_);
        wake_.wait(sleep, needed);
      }
    }
  }

  std::mutex job_mutex_;
  std::mutex sleep_mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> workers_;
  Task task_ = nullptr;
  void* argument_ = nullptr;
  std::atomic<size_t> back_ = 0;
  std::atomic<size_t> unclaimed_ = 0;
  std::atomic<size_t> unfinished_ = 0;
  std::atomic<bool> stopping_ = false;
};

// Never destroyed: daemon threads may still be inside it at exit, and a forked child has none of its workers.
ThreadPool* pool = nullptr;
std::atomic<size_t> pool_size = 1;

void RunOnPool(void* /*context*/, Task task, void* argument, size_t count) {
  pool->Run(pool_size, task, argument, count);
}

}  // namespace

smx_executor PoolExecutor() { return {.parallel_for = RunOnPool, .context = nullptr, .num_threads = pool_size}; }

void SetPoolSize(size_t num_threads) {
  static std::once_flag created;
  std::call_once(created, [] {
    const auto replace_pool = [] { pool = new ThreadPool; };
    replace_pool();
    pthread_atfork(nullptr, nullptr, replace_pool);
  });
  if (pool_size.exchange(num_threads) > num_threads) pool->StopWorkers();
}

}  // namespace smx::python
