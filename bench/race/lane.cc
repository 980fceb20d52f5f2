#include "bench/race/lane.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <limits>
#include <stdexcept>
#include <system_error>

namespace smx::race {
namespace {

// Short batches let the fastest of them miss whatever else the machine is doing.
constexpr double kBatchSeconds = 300e-6;
// A call this long has pushed out whatever the contender before it left in the caches.
constexpr double kSelfWarmingSeconds = 20e-3;

class Stopwatch {
 public:
  explicit Stopwatch(Call call = {}) : call_(std::move(call)) {}

  explicit operator bool() const { return static_cast<bool>(call_); }
  double best() const { return best_; }

  double time(size_t calls) const {
    const auto start = std::chrono::steady_clock::now();
    for (size_t i = 0; i < calls; ++i) call_();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / static_cast<double>(calls);
  }

  void run_batch() {
    const bool first = std::isinf(best_);
    const double estimate = first || best_ < kSelfWarmingSeconds ? std::min(best_, time(1)) : best_;
    best_ = std::min(best_, time(1 + static_cast<size_t>(kBatchSeconds / std::max(estimate, 1e-9))));
  }

 private:
  Call call_;
  double best_ = std::numeric_limits<double>::infinity();
};

// The same nodes with next to nothing to compute.
Problem shrunk(Problem problem) {
  problem.outer = problem.heads = 1;
  problem.channels = std::min<size_t>(problem.channels, 2);
  problem.inner = std::min<size_t>(problem.inner, 2);
  problem.k = std::min<size_t>(problem.k, 1);
  return problem;
}

// Gives the calling thread the first CPU that the process may use, and the others the next `threads` - 1 in turn. Left
// to itself, the scheduler wakes a stopped process's threads on one CPU, where they spin in each other's way.
void spread_threads(size_t threads) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  if (cpus.size() < threads) throw std::invalid_argument("threads=" + std::to_string(threads) + " exceeds the CPUs");
  size_t workers = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    const pid_t id = std::stoi(task.path().filename());
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET(cpus[id == getpid() ? 0 : 1 + workers++ % (threads - 1)], &own);
    sched_setaffinity(id, sizeof own, &own);
  }
}

class LocalLane final : public Lane {
 public:
  LocalLane(const Contender& contender, const Workload& workload, const Reference* reference)
      : contender_(contender), workload_(workload), reference_(reference) {}

  Standing run_batch() override {
    if (!standing_.supported && !start()) return standing_;
    whole_.run_batch();
    standing_.seconds = whole_.best();
    if (fixed_cost_) {
      fixed_cost_.run_batch();
      // A difference below a fiftieth is noise.
      standing_.seconds = std::max(whole_.best() - fixed_cost_.best(), whole_.best() / 50);
    }
    return standing_;
  }

 private:
  bool start() {
    whole_ = Stopwatch(contender_.prepare(workload_));
    if (!whole_) return false;
    standing_.supported = true;
    reset(workload_);
    whole_.time(1);
    if (reference_ != nullptr) standing_.accuracy = reference_->check();
    if (contender_.discount_call_cost) {
      tiny_ = make_workload(shrunk(workload_.problem));
      fixed_cost_ = Stopwatch(contender_.prepare(tiny_));
    }
    if (workload_.problem.threads > 1) spread_threads(workload_.problem.threads);
    return true;
  }

  const Contender& contender_;
  const Workload& workload_;
  const Reference* reference_;
  Workload tiny_;
  Stopwatch whole_;
  Stopwatch fixed_cost_;
  Standing standing_;
};

// The child reports after each batch and stops itself, with all its threads, until the parent wants another.
class ForkedLane final : public Lane {
 public:
  explicit ForkedLane(Lane&& lane) {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
    child_ = fork();
    if (child_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (child_ == 0) serve(lane, ends[1]);
    close(ends[1]);
    reports_ = ends[0];
    await_stop();
  }

  ~ForkedLane() override {
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
    close(reports_);
  }

  Standing run_batch() override {
    kill(child_, SIGCONT);
    Standing standing;
    if (read(reports_, &standing, sizeof standing) != sizeof standing) {
      throw std::runtime_error("a contender's process died");
    }
    await_stop();
    return standing;
  }

 private:
  [[noreturn]] static void serve(Lane& lane, int reports) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      while (raise(SIGSTOP) == 0) {
        const Standing standing = lane.run_batch();
        if (write(reports, &standing, sizeof standing) < 0) break;
      }
    } catch (const std::exception& error) {
      std::fprintf(stderr, "race: %s\n", error.what());
    }
    _exit(1);
  }

  void await_stop() const { waitpid(child_, nullptr, WUNTRACED); }

  pid_t child_ = 0;
  int reports_ = -1;
};

}  // namespace

std::unique_ptr<Lane> open_lane(const Contender& contender, const Workload& workload, const Reference* reference) {
  if (workload.problem.threads > 1) return std::make_unique<ForkedLane>(LocalLane(contender, workload, reference));
  return std::make_unique<LocalLane>(contender, workload, reference);
}

}  // namespace smx::race
