#include "bench/race/problem.h"

#include <charconv>
#include <map>
#include <sstream>
#include <stdexcept>

#include "bench/race/array.h"

namespace smx::race {
namespace {

template <class T>
using Words = std::map<std::string_view, T>;

template <class T>
bool choose(const Words<T>& words, std::string_view word, T& choice) {
  const auto found = words.find(word);
  if (found != words.end()) choice = found->second;
  return found != words.end();
}

bool apply_type(std::string_view word, Problem& problem) {
  const Words<smx_datatype> types = {{"f32", smx_datatype_fp32},  {"f16", smx_datatype_fp16},
                                     {"bf16", smx_datatype_bf16}, {"f64", smx_datatype_fp64},
                                     {"s8", smx_datatype_qint8},  {"u8", smx_datatype_quint8}};
  if (word.starts_with("to-")) return choose(types, word.substr(3), problem.output_type);
  return choose(types, word, problem.input_type) && choose(types, word, problem.output_type);
}

bool apply_count(const std::string& word, Problem& problem) {
  const size_t equals = word.find('=');
  size_t* count = nullptr;
  if (equals == std::string::npos ||
      !choose({{"heads", &problem.heads}, {"threads", &problem.threads}, {"top-k", &problem.k}}, word.substr(0, equals),
              count)) {
    return false;
  }
  *count = parse_count(word.substr(equals + 1));
  if (count == &problem.k) problem.operation = Operation::kTopK;
  return true;
}

bool apply_switch(std::string_view word, Problem& problem) {
  bool* flag = nullptr;
  const Words<bool*> flags = {{"scale", &problem.scale},         {"soft-cap", &problem.soft_cap},
                              {"nan-guard", &problem.nan_guard}, {"sinks", &problem.sinks},
                              {"ragged", &problem.ragged},       {"in-place", &problem.in_place},
                              {"unaligned", &problem.unaligned}};
  if (!choose(flags, word, flag)) return false;
  *flag = true;
  return true;
}

bool apply_choice(std::string_view word, Problem& problem) {
  const Words<Operation> operations = {{"log", Operation::kLogSoftmax},
                                       {"logsumexp", Operation::kLogSumExp},
                                       {"cross-entropy", Operation::kCrossEntropy},
                                       {"top-p", Operation::kTopP}};
  const Words<Interface> interfaces = {
      {"stateless", Interface::kStateless}, {"operator", Interface::kOperator}, {"subgraph", Interface::kSubgraph}};
  const Words<Pattern> patterns = {{"half-masked", Pattern::kHalfMasked},
                                   {"half-filled", Pattern::kHalfFilled},
                                   {"dominant", Pattern::kDominant},
                                   {"high", Pattern::kHigh},
                                   {"low", Pattern::kLow},
                                   {"sorted", Pattern::kSorted},
                                   {"flat", Pattern::kFlat},
                                   {"peaked", Pattern::kPeaked}};
  const Words<Bias> biases = {{"bias", Bias::kPerQueryAndKey}, {"key-bias", Bias::kPerKey}};
  const Words<Mask> masks = {
      {"mask", Mask::kBoolean}, {"causal", Mask::kCausal}, {"window", Mask::kWindow}, {"lengths", Mask::kLengths}};
  const Words<smx_mask_mode> modes = {{"fill", smx_mask_mode_fill_before_bias}, {"additive", smx_mask_mode_add}};
  return choose(operations, word, problem.operation) || choose(interfaces, word, problem.interface) ||
         choose(patterns, word, problem.pattern) || choose(biases, word, problem.bias) ||
         choose(masks, word, problem.mask) || choose(modes, word, problem.mask_mode);
}

// Says which words do not go together, or returns null.
const char* find_conflict(const Problem& problem) {
  const bool selects = problem.operation == Operation::kTopK || problem.operation == Operation::kTopP;
  const bool shapes_rows = problem.has_attention_steps() || problem.ragged;
  size_t elements = 0;
  if (__builtin_mul_overflow(problem.outer, problem.channels, &elements) ||
      __builtin_mul_overflow(elements, problem.inner, &elements) || elements > size_t{1} << 40) {
    return "the tensor is too large";
  }
  if (problem.outer % problem.heads != 0) return "heads must divide the outer size";
  if (problem.k > problem.channels) return "top-k exceeds the channels";
  if ((selects || shapes_rows) && problem.inner > 1) return "these words need the last axis";
  if (!problem.is_softmax() && (shapes_rows || problem.in_place || is_quantized(problem.input_type))) {
    return "these words need softmax or log";
  }
  if (problem.has_attention_steps() && (problem.ragged || is_quantized(problem.input_type))) {
    return "attention steps need dense rows of floats";
  }
  if (problem.operation != Operation::kSoftmax && is_quantized(problem.output_type)) {
    return "8-bit outputs hold probabilities only";
  }
  if (problem.in_place && problem.input_type != problem.output_type) return "in-place needs one type";
  if (problem.mask_mode != smx_mask_mode_ignore && problem.mask == Mask::kNone) return "fill and additive need a mask";
  return nullptr;
}

}  // namespace

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

size_t parse_count(const std::string& text) {
  size_t count = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count == 0) {
    throw std::invalid_argument("'" + text + "' is not a positive whole number");
  }
  return count;
}

Problem parse_problem(const std::string& text) {
  Problem problem;
  problem.words = split(text, ':');
  const std::vector<std::string> sizes = split(text.substr(0, text.find(':')), 'x');
  if (sizes.size() != 2 && sizes.size() != 3) {
    throw std::invalid_argument("'" + text + "' is not a set, a named shape or OUTERxCHANNELS[xINNER]");
  }
  problem.words.erase(problem.words.begin());
  problem.outer = parse_count(sizes[0]);
  problem.channels = parse_count(sizes[1]);
  if (sizes.size() == 3) problem.inner = parse_count(sizes[2]);
  for (const std::string& word : problem.words) {
    if (!apply_type(word, problem) && !apply_count(word, problem) && !apply_switch(word, problem) &&
        !apply_choice(word, problem)) {
      throw std::invalid_argument("unknown word '" + word + "'");
    }
  }
  if (const char* conflict = find_conflict(problem)) throw std::invalid_argument(text + ": " + conflict);
  return problem;
}

std::string describe(const Problem& problem) {
  std::string text = std::to_string(problem.outer) + "x" + std::to_string(problem.channels);
  if (problem.inner > 1) text += "x" + std::to_string(problem.inner);
  for (const std::string& word : problem.words) text += ":" + word;
  return text;
}

std::string_view family_of(const Problem& problem) {
  if (problem.inner > 1) return "inner axes";
  if (problem.channels < 128) return "short rows";
  return problem.channels < 10000 ? "attention rows" : "vocabulary rows";
}

}  // namespace smx::race
