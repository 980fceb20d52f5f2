// Results as a table for people and as CSV for programs.
#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "bench/race/heat.h"

namespace smx::race {

class Table {
 public:
  // Prints the heading, as wide as `problems` need.
  Table(const Field& field, const std::vector<Problem>& problems);

  void print_row(const Result& result) const;

  // Geometric means by family, word and peer, then the worst ratios.
  void print_summary(const std::vector<Result>& results) const;

 private:
  const Field& field_;
  int label_width_ = 0;
};

// Writes one line for each contender of each result, after a heading if the file is empty.
void append_csv(std::FILE* file, const std::string& isa, const Field& field, const Result& result);

}  // namespace smx::race
