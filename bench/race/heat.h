// Races every contender on one problem.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bench/race/lane.h"

namespace smx::race {

enum class Role : uint8_t {
  kSubject,
  kPeer,
  // Another build of SMXPACK: shown, but never the best peer.
  kBaseline,
  // memcpy, whose output is not checked.
  kLimit,
};

struct Entrant {
  std::string name;
  Role role;
  Contender contender;
};

// SMXPACK comes first and memcpy last.
using Field = std::vector<Entrant>;

struct Result {
  Problem problem;
  // One for each entrant.
  std::vector<Standing> standings;
  bool within_contract = true;
  // The fastest peer, and its time over SMXPACK's. Empty and 0 if no peer computes the problem.
  std::string best_peer;
  double speedup = 0;
  // SMXPACK's time over its own on an easier problem, such as "unmasked". Empty and 0 if there is none.
  std::string control;
  double cost = 0;

  double seconds() const { return standings.front().seconds; }
  double over_memcpy() const { return seconds() / standings.back().seconds; }
};

// Takes turns of one batch each for about `seconds`, and keeps each entrant's fastest.
Result run_heat(const Field& field, const Problem& problem, double seconds);

}  // namespace smx::race
