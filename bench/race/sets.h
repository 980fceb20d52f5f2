// Turns a command-line argument into problems.
#pragma once

#include <string>
#include <vector>

#include "bench/race/draw.h"
#include "bench/race/problem.h"

namespace smx::race {

// `argument` is a set, a named shape or a shape. Words after it are added to each of its problems.
std::vector<Problem> expand(const std::string& argument, const Draw& draw);

// Prints the sets and the named shapes.
void list_sets();

}  // namespace smx::race
