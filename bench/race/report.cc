#include "bench/race/report.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace smx::race {
namespace {

constexpr size_t kWorstShown = 10;

class GeometricMean {
 public:
  void add(double ratio) {
    log_sum_ += std::log(ratio);
    least_ = count_++ == 0 ? ratio : std::min(least_, ratio);
  }
  double value() const { return std::exp(log_sum_ / count_); }
  void print(const std::string& name) const {
    if (count_ > 0) std::printf("  %-26s %7.2fx  worst %6.2fx  of %d\n", name.c_str(), value(), least_, count_);
  }

 private:
  double log_sum_ = 0;
  double least_ = 0;
  int count_ = 0;
};

using Means = std::map<std::string, GeometricMean>;

void print_means(const char* title, const Means& means) {
  if (!means.empty()) std::printf("\n%s\n", title);
  for (const auto& [name, mean] : means) mean.print(name);
}

std::string label_of(const Problem& problem) {
  return problem.name.empty() ? describe(problem) : problem.name + " " + describe(problem);
}

void print_families(const std::vector<Result>& contested) {
  Means families;
  GeometricMean last_axis;
  GeometricMean all;
  for (const Result& result : contested) {
    families[std::string(family_of(result.problem))].add(result.speedup);
    if (result.problem.inner == 1) last_axis.add(result.speedup);
    all.add(result.speedup);
  }
  print_means("Speed-up over the best peer, as geometric means", families);
  if (families.size() < 2) return;
  GeometricMean balanced;
  for (const auto& [name, mean] : families) balanced.add(mean.value());
  if (families.contains("inner axes")) last_axis.print("last axis");
  all.print("all shapes");
  balanced.print("families weighted equally");
}

void print_words(const std::vector<Result>& contested) {
  Means words;
  for (const Result& result : contested) {
    for (const std::string& word : std::set(result.problem.words.begin(), result.problem.words.end())) {
      if (!word.starts_with("heads=")) words[word.starts_with("top-k=") ? "top-k" : word].add(result.speedup);
    }
  }
  print_means("The same, for the problems with each word", words);
}

}  // namespace

Table::Table(const Field& field, const std::vector<Problem>& problems) : field_(field) {
  for (const Problem& problem : problems)
    label_width_ = std::max(label_width_, static_cast<int>(label_of(problem).size()));
  for (const Entrant& entrant : field) {
    if (!entrant.contender.version.empty())
      std::printf("%s %s; ", entrant.name.c_str(), entrant.contender.version.c_str());
  }
  std::printf(
      "\nMicroseconds for one call. ! marks a wrong output. ULP is the largest error: SMXPACK's, the best peer's.\n\n");
  std::printf("%-*s", label_width_, "");
  for (const Entrant& entrant : field) std::printf(" %11s", entrant.name.c_str());
  std::printf("  speed-up   ULP    ULP\n");
}

void Table::print_row(const Result& result) const {
  std::printf("%-*s", label_width_, label_of(result.problem).c_str());
  double peer_error = 0;
  for (size_t i = 0; i < field_.size(); ++i) {
    const Standing& standing = result.standings[i];
    if (field_[i].name == result.best_peer) peer_error = standing.accuracy.error;
    if (!standing.supported) {
      std::printf(" %10s ", "-");
      continue;
    }
    const double microseconds = standing.seconds * 1e6;
    const int decimals = std::clamp(2 - static_cast<int>(std::floor(std::log10(microseconds))), 0, 3);
    const bool right = i == 0 ? result.within_contract : standing.accuracy.plausible;
    std::printf(" %10.*f%c", decimals, microseconds, right ? ' ' : '!');
  }
  const double error = result.standings.front().accuracy.error;
  if (result.best_peer.empty()) {
    std::printf(" %9s %5.1f %6s", "-", error, "-");
  } else {
    std::printf(" %8.2fx %5.1f %6.*g", result.speedup, error, peer_error < 1e6 ? 6 : 1, std::ceil(peer_error));
  }
  if (!result.control.empty()) std::printf("  %.2f of the time of %s", result.cost, result.control.c_str());
  std::printf("\n");
  std::fflush(stdout);
}

void Table::print_summary(const std::vector<Result>& results) const {
  std::vector<Result> contested;
  std::ranges::copy_if(results, std::back_inserter(contested), [](const Result& result) { return result.speedup > 0; });
  std::ranges::sort(contested, {}, &Result::speedup);
  if (contested.size() > 1) {
    std::printf("\nWorst ratios first\n");
    for (size_t i = 0; i < std::min(contested.size(), kWorstShown); ++i) {
      const Result& result = contested[i];
      std::printf("  %6.2fx %-12s %6.2f of memcpy's time  %s\n", result.speedup, result.best_peer.c_str(),
                  result.over_memcpy(), label_of(result.problem).c_str());
    }
  }

  Means rivals;
  for (const Result& result : results) {
    for (size_t i = 1; i < field_.size(); ++i) {
      if (result.standings[i].supported) rivals[field_[i].name].add(result.standings[i].seconds / result.seconds());
    }
  }
  print_means("Speed-up over each contender, on the problems it computes", rivals);
  print_words(contested);
  print_families(contested);
}

void append_csv(std::FILE* file, const std::string& isa, const Field& field, const Result& result) {
  if (std::ftell(file) == 0) {
    std::fprintf(file, "problem,name,family,isa,outer,channels,inner,contender,seconds,error,speedup,control,cost\n");
  }
  const Problem& problem = result.problem;
  for (size_t i = 0; i < field.size(); ++i) {
    const Standing& standing = result.standings[i];
    if (!standing.supported) continue;
    std::fprintf(file, "%s,%s,%s,%s,%zu,%zu,%zu,%s,%.4g,%.3g,", describe(problem).c_str(), problem.name.c_str(),
                 std::string(family_of(problem)).c_str(), isa.c_str(), problem.outer, problem.channels, problem.inner,
                 field[i].name.c_str(), standing.seconds, standing.accuracy.error);
    if (i == 0 && result.speedup > 0) std::fprintf(file, "%.3f", result.speedup);
    if (i == 0 && result.cost > 0) {
      std::fprintf(file, ",%s,%.3f\n", result.control.c_str(), result.cost);
    } else {
      std::fprintf(file, ",,\n");
    }
  }
  std::fflush(file);
}

}  // namespace smx::race
