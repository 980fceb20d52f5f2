#include "bench/race/heat.h"

#include <chrono>
#include <stdexcept>

namespace smx::race {
namespace {

constexpr int kLeastRounds = 3;

// Takes from `problem` the first thing that makes it special, and names what is left. Returns "" for a plain problem.
std::string simplify(Problem& problem) {
  if (std::exchange(problem.pattern, Pattern::kNormal) != Pattern::kNormal) return "usual data";
  if (std::exchange(problem.ragged, false)) return "dense";
  if (std::exchange(problem.mask, Mask::kNone) != Mask::kNone) return "unmasked";
  if (std::exchange(problem.sinks, false)) return "no sinks";
  if (std::exchange(problem.threads, 1) > 1) return "one thread";
  return "";
}

std::vector<Standing> take_turns(const std::vector<std::unique_ptr<Lane>>& lanes, double seconds) {
  std::vector<Standing> standings;
  standings.reserve(lanes.size());
  for (const auto& lane : lanes) standings.push_back(lane->run_batch());
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  for (int round = 1; round < kLeastRounds || std::chrono::steady_clock::now() < deadline; ++round) {
    for (size_t i = 0; i < lanes.size(); ++i) {
      if (standings[i].supported) standings[i] = lanes[i]->run_batch();
    }
  }
  return standings;
}

}  // namespace

Result run_heat(const Field& field, const Problem& problem, double seconds) {
  const Workload workload = make_workload(problem);
  const Reference reference(workload);
  Result result;
  result.problem = problem;
  Problem simpler = problem;
  result.control = simplify(simpler);
  const Workload control = result.control.empty() ? Workload() : make_workload(simpler);

  std::vector<std::unique_ptr<Lane>> lanes;
  for (const Entrant& entrant : field) {
    lanes.push_back(open_lane(entrant.contender, workload, entrant.role == Role::kLimit ? nullptr : &reference));
  }
  if (!result.control.empty()) lanes.push_back(open_lane(field.front().contender, control, nullptr));
  result.standings = take_turns(lanes, seconds);
  if (!result.standings.front().supported) {
    throw std::invalid_argument(describe(problem) + ": SMXPACK does not offer this through that interface");
  }
  if (!result.control.empty()) {
    result.cost = result.seconds() / result.standings.back().seconds;
    result.standings.pop_back();
  }

  result.within_contract = result.standings.front().accuracy.error <= reference.error_bound();
  for (size_t i = 0; i < field.size(); ++i) {
    if (field[i].role != Role::kPeer || !result.standings[i].supported) continue;
    const double speedup = result.standings[i].seconds / result.seconds();
    if (result.best_peer.empty() || speedup < result.speedup) {
      result.best_peer = field[i].name;
      result.speedup = speedup;
    }
  }
  return result;
}

}  // namespace smx::race
