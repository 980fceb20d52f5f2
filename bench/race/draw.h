// Sets of problems that are generated, not listed, so that nobody can tune to them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace smx::race {

// How the drawn sets are drawn. The same settings give the same problems.
struct Draw {
  uint64_t seed = 0;
  // Problems from each family.
  size_t count = 8;
  // The most elements in a tensor. Zero leaves each set its own limit.
  size_t max_elements = 0;
};

// Returns the problems of "random", "short", "attention", "vocabulary", "inner", "patterns", "sweep" or "curve" as
// text, and nothing for any other name.
std::vector<std::string> draw_set(const std::string& name, const Draw& draw);

}  // namespace smx::race
