// One line of the race: a shape and what to compute on it, written as in "1536x128:f16:log".
#pragma once

#include <smxpack.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace smx::race {

enum class Operation : uint8_t { kSoftmax, kLogSoftmax, kLogSumExp, kCrossEntropy, kTopK, kTopP };
enum class Interface : uint8_t { kOperator, kStateless, kSubgraph };
enum class Pattern : uint8_t { kNormal, kHalfMasked, kHalfFilled, kDominant, kHigh, kLow, kSorted, kFlat, kPeaked };
enum class Bias : uint8_t { kNone, kPerKey, kPerQueryAndKey };
enum class Mask : uint8_t { kNone, kBoolean, kCausal, kWindow, kLengths };

// A power of two, so that scaling is exact whether or not a contender fuses it with the bias.
constexpr double kScale = 0.125;
constexpr double kSoftCap = 32;
constexpr double kTopP = 0.9;

struct Problem {
  std::string name;
  // What followed the shape, as written.
  std::vector<std::string> words;

  size_t outer = 1;
  size_t channels = 1;
  size_t inner = 1;
  // Cuts `outer` into heads x queries. Heads share the bias and the mask.
  size_t heads = 1;

  Operation operation = Operation::kSoftmax;
  size_t k = 0;
  smx_datatype input_type = smx_datatype_fp32;
  smx_datatype output_type = smx_datatype_fp32;

  bool scale = false;
  bool soft_cap = false;
  Bias bias = Bias::kNone;
  Mask mask = Mask::kNone;
  smx_mask_mode mask_mode = smx_mask_mode_ignore;
  bool nan_guard = false;
  bool sinks = false;
  bool ragged = false;

  Pattern pattern = Pattern::kNormal;
  // Like the peers, it is prepared before it is timed.
  Interface interface = Interface::kOperator;
  bool in_place = false;
  bool unaligned = false;
  size_t threads = 1;

  size_t queries() const { return outer / heads; }
  size_t rows() const { return outer * inner; }
  size_t query_offset() const { return channels > queries() ? channels - queries() : 0; }
  size_t window() const { return channels / 4 + 1; }
  bool is_softmax() const { return operation == Operation::kSoftmax || operation == Operation::kLogSoftmax; }
  bool has_constant_mask() const { return mask == Mask::kCausal || mask == Mask::kWindow; }
  bool has_attention_steps() const {
    return scale || soft_cap || bias != Bias::kNone || mask != Mask::kNone || nan_guard || sinks;
  }
};

// Reads "OUTERxCHANNELS[xINNER][:WORD]...". Throws std::invalid_argument, naming what is wrong.
Problem parse_problem(const std::string& text);

// The text that parse_problem reads back.
std::string describe(const Problem& problem);

// "short rows", "attention rows", "vocabulary rows" or "inner axes".
std::string_view family_of(const Problem& problem);

std::vector<std::string> split(const std::string& text, char separator);

// Reads a whole number that is at least 1. Throws std::invalid_argument.
size_t parse_count(const std::string& text);

}  // namespace smx::race
