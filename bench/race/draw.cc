#include "bench/race/draw.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <initializer_list>
#include <random>
#include <string_view>

namespace smx::race {
namespace {

struct Family {
  std::string_view name;
  size_t least_channels;
  size_t most_channels;
  bool has_inner;
};

constexpr auto kFamilies = std::to_array<Family>({
    {"short", 2, 127, false},
    {"attention", 128, 9999, false},
    {"vocabulary", 10000, size_t{1} << 20, false},
    {"inner", 2, 1024, true},
});

constexpr auto kPatterns = std::to_array({"half-masked", "half-filled", "dominant", "high", "low", "sorted"});

// As f32, these run from 16 KB, which fits in L1, to 32 MB, and for the sweep to ten times a 32 MB cache.
constexpr size_t kLeastElements = size_t{1} << 12;
constexpr size_t kMostElements = size_t{1} << 23;
constexpr size_t kMostSweepElements = 10 * kMostElements;

struct Shape {
  size_t outer;
  size_t channels;
  size_t inner;

  std::string text() const {
    return std::to_string(outer) + "x" + std::to_string(channels) + (inner > 1 ? "x" + std::to_string(inner) : "");
  }
};

class Dealer {
 public:
  Dealer(uint64_t seed, size_t most_elements) : random_(seed), most_elements_(most_elements) {}

  Shape draw_shape(const Family& family) {
    const size_t channels =
        draw_length(family.least_channels, std::clamp(most_elements_, family.least_channels, family.most_channels));
    const size_t least = std::max(kLeastElements, channels * (family.has_inner ? 2 : 1));
    const size_t rows = log_uniform(least, std::max(least, most_elements_)) / channels;
    const size_t inner = family.has_inner ? draw_length(2, rows) : 1;
    return {rows / inner, channels, inner};
  }

  // Any operation, type, feature, layout, interface and pattern that go together.
  std::string draw_sweep_problem(Family family) {
    if (family.name == "short") family.least_channels = 1;
    if (family.name == "vocabulary") family.most_channels = size_t{1} << 24;
    const Shape shape = draw_shape(family);
    std::string words;
    switch (random_() % 8) {
      case 0:
      case 1:
        words = pick({"", ":in-place", std::string(":") + kPatterns[random_() % kPatterns.size()]});
        break;
      case 2:
        words = pick({":f16", ":bf16", ":f64"});
        words += pick({"", ":in-place"});
        break;
      case 3:
        words = pick({":u8", ":s8", ":s8:to-f32", ":f16:to-f32", ":bf16:to-f32", ":to-f16", ":to-bf16"});
        break;
      case 4:
        words = pick({":log", ":log", ":log:in-place", ":log:f16", ":log:bf16", ":log:f64"});
        break;
      case 5:
        words = family.has_inner ? "" : draw_attention_words(shape);
        break;
      case 6:
        words = pick({":logsumexp", ":cross-entropy"});
        words += pick({"", "", ":bf16"});
        break;
      default:
        words = family.has_inner ? ":log" : draw_selection_words(shape);
    }
    words += pick({"", ":unaligned"});
    const bool stateless_only = words.starts_with(":top-p");
    if (!stateless_only) words += pick({"", ":operator", ":subgraph"});
    return shape.text() + words;
  }

 private:
  size_t log_uniform(size_t least, size_t most) {
    std::uniform_real_distribution exponent(std::log(static_cast<double>(least)),
                                            std::log(static_cast<double>(most + 1)));
    return std::clamp(static_cast<size_t>(std::exp(exponent(random_))), least, most);
  }

  // A quarter are powers of two, whose strides collide in caches, and over half are odd.
  size_t draw_length(size_t least, size_t most) {
    size_t length = log_uniform(least, most);
    const uint64_t kind = random_() % 4;
    if (kind == 0) length = std::bit_floor(length) < least ? std::bit_ceil(length) : std::bit_floor(length);
    if (kind == 1) length |= 1;
    return std::min(length, most);
  }

  std::string pick(std::initializer_list<std::string> choices) { return choices.begin()[random_() % choices.size()]; }

  std::string draw_attention_words(const Shape& shape) {
    const std::string words = pick({":scale:bias", ":scale:key-bias", ":soft-cap:bias", ":mask", ":mask:fill",
                                    ":mask:additive:nan-guard", ":causal", ":window", ":lengths", ":sinks", ":ragged"});
    // Bounds need no more queries than keys.
    const bool bounded = words == ":causal" || words == ":window";
    size_t queries = std::min(shape.outer, shape.channels);
    while (shape.outer % queries != 0) --queries;
    return bounded && queries < shape.outer ? words + ":heads=" + std::to_string(shape.outer / queries) : words;
  }

  std::string draw_selection_words(const Shape& shape) {
    // Sorting more than this takes the peers seconds.
    const bool sortable = shape.channels >= 1000 && shape.outer * shape.channels <= size_t{1} << 20;
    if (sortable && random_() % 2 == 0) return pick({":top-p", ":top-p:flat", ":top-p:peaked"});
    return ":top-k=" + std::to_string(log_uniform(1, std::min<size_t>((shape.channels + 3) / 4, 64)));
  }

  std::mt19937_64 random_;
  size_t most_elements_;
};

// Row lengths about a factor of the square root of 2 apart, in tensors of one size for as long as a row fits.
std::vector<std::string> curve(size_t most_elements) {
  constexpr size_t kElements = size_t{1} << 16;
  std::vector<std::string> texts;
  for (size_t power = 2; power <= most_elements; power *= 2) {
    for (const size_t channels : {power, power * 7 / 5 | 1}) {
      if (channels <= most_elements)
        texts.push_back(Shape{std::max<size_t>(kElements / channels, 1), channels, 1}.text());
    }
  }
  return texts;
}

}  // namespace

std::vector<std::string> draw_set(const std::string& name, const Draw& draw) {
  const auto most_elements = [&](size_t usual) { return draw.max_elements == 0 ? usual : draw.max_elements; };
  if (name == "curve") return curve(most_elements(size_t{1} << 24));

  std::vector<std::string> texts;
  for (size_t f = 0; f < kFamilies.size(); ++f) {
    const Family& family = kFamilies[f];
    // A family's shapes are the same whether it is drawn alone or with the others.
    Dealer dealer(draw.seed * kFamilies.size() + f,
                  most_elements(name == "sweep" ? kMostSweepElements : kMostElements));
    if (name == "patterns") {
      const std::string shape = dealer.draw_shape(family).text();
      for (const char* pattern : kPatterns) texts.push_back(shape + ":" + pattern);
    }
    for (size_t i = 0; i < draw.count; ++i) {
      if (name == "sweep") texts.push_back(dealer.draw_sweep_problem(family));
      if (name == "random" || name == family.name) texts.push_back(dealer.draw_shape(family).text());
    }
  }
  return texts;
}

}  // namespace smx::race
