// The rules of fusion are the library's. A neighbour joins a group if a trial runtime still has a single operator.
#include "delegates/onnxruntime/partition.h"

#include <onnxruntime_cxx_api.h>
#include <smxpack.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <stdexcept>
#include <utility>

#include "delegates/onnxruntime/program.h"
#include "delegates/onnxruntime/translate.h"

namespace smx::ort {
namespace {

// The longest run of nodes that fuses only as a whole: the Div, Tanh and Mul of a soft cap.
constexpr int kLookAhead = 3;
// Trials take a tensor of unknown rank for attention scores.
constexpr size_t kAssumedRank = 4;
// Below both of these the host's own node, which costs less to enter, is as fast.
constexpr size_t kFewestRows = 8;
constexpr size_t kFewestElements = 2048;

struct Node {
  Ort::ConstNode node;
  std::string type;
  std::optional<Step> step;
  bool is_taken = false;
};

// Positions in the graph's topological order.
using Members = std::set<size_t>;

class Partitioner {
 public:
  explicit Partitioner(Ort::ConstGraph graph) {
    for (const Ort::ConstNode& node : graph.GetNodes()) {
      const size_t index = nodes_.size();
      nodes_.push_back({node, node.GetOperatorType(), node.GetEpName().empty() ? Translate(node) : std::nullopt});
      for (const auto& inputs : {node.GetInputs(), node.GetImplicitInputs()}) {
        for (const Ort::ConstValueInfo& input : inputs) {
          if (input != nullptr) consumers_[input.GetName()].insert(index);
        }
      }
      for (const Ort::ConstValueInfo& output : node.GetOutputs()) {
        if (output != nullptr) producers_[output.GetName()] = index;
      }
    }
    for (const Ort::ConstValueInfo& output : graph.GetOutputs()) graph_outputs_.insert(output.GetName());
  }

  std::vector<Group> Run(bool claim_all) {
    std::vector<Group> groups;
    for (size_t anchor = 0; anchor < nodes_.size(); anchor++) {
      const Node& node = nodes_[anchor];
      const bool is_softmax = node.type == "Softmax" || node.type == "LogSoftmax";
      if (!node.step || (!is_softmax && node.type != "ReduceLogSumExp")) continue;
      Members members = {anchor};
      std::string reason;
      if (CountOperators(members, reason) != 0) {
        while (is_softmax && Grow(members)) {
        }
        if (is_softmax && !claim_all) reason = WhyNoFaster(members, anchor);
      }
      Group& group = groups.emplace_back(Group{.reason_to_leave = reason});
      for (const size_t member : members) {
        group.nodes.push_back(nodes_[member].node);
        nodes_[member].is_taken = reason.empty();
      }
    }
    return groups;
  }

 private:
  // Only nodes with a step become members.
  const Step& StepOf(size_t index) const { return *nodes_[index].step; }  // NOLINT(bugprone-unchecked-optional-access)

  Members Consumers(const Value& value) const {
    const auto found = consumers_.find(value.name);
    return found == consumers_.end() ? Members() : found->second;
  }

  bool IsProducedBy(const Value& value, const std::string& type) const {
    const auto found = producers_.find(value.name);
    return found != producers_.end() && nodes_[found->second].type == type;
  }

  bool IsConsumedBy(const Value& value, const std::string& type) const {
    return std::ranges::any_of(Consumers(value), [&](size_t index) { return nodes_[index].type == type; });
  }

  // Empty unless the last member alone is read from outside, which also keeps the fused graph free of cycles.
  std::optional<Program> ToProgram(const Members& members) const {
    std::vector<Step> steps;
    std::vector<std::string> exported;
    for (const size_t member : members) {
      steps.push_back(StepOf(member));
      for (const Value& value : steps.back().outputs) {
        if (!graph_outputs_.contains(value.name) && std::ranges::includes(members, Consumers(value))) continue;
        if (member != *members.rbegin()) return std::nullopt;
        exported.push_back(value.name);
      }
    }
    return Program(std::move(steps), exported);
  }

  // Zero, with a reason, if the library cannot run the nodes.
  size_t CountOperators(const Members& members, std::string& reason) const {
    const std::optional<Program> program = ToProgram(members);
    if (!program || program->inputs().empty() || program->outputs().empty()) {
      reason = "its result is constant or unused";
      return 0;
    }
    std::vector<Dims> dims;
    for (const Value& input : program->inputs())
      dims.push_back(input.dims.value_or(Dims(kAssumedRank, SMX_UNKNOWN_SIZE)));
    try {
      const Runtime runtime = program->CreateRuntime(dims, {});
      size_t length = 0;
      if (!runtime || smx_dump_runtime(runtime.get(), nullptr, 0, &length) != smx_status_success) {
        throw std::runtime_error(smx_last_error());
      }
      std::string plan(length, '\0');
      smx_dump_runtime(runtime.get(), plan.data(), length + 1, nullptr);
      return std::ranges::count(plan, '\n');
    } catch (const std::exception& error) {
      reason = error.what();
      return 0;
    }
  }

  // The host folds a constant scale into the MatMul before it for nothing.
  bool HostFolds(size_t index) const {
    const Step& step = StepOf(index);
    const auto is_scalar = [](const Value& value) { return value.constant && value.dims && value.dims->size() <= 1; };
    return (nodes_[index].type == "Mul" || nodes_[index].type == "Div") &&
           std::ranges::any_of(step.inputs, is_scalar) &&
           std::ranges::any_of(step.inputs, [&](const Value& value) { return IsProducedBy(value, "MatMul"); }) &&
           !IsConsumedBy(step.outputs[0], "Tanh");
  }

  Members Neighbours(const Members& members) const {
    Members found;
    for (const size_t member : members) {
      for (const Value& value : StepOf(member).inputs) {
        if (const auto producer = producers_.find(value.name); producer != producers_.end())
          found.insert(producer->second);
      }
    }
    for (const Value& value : StepOf(*members.rbegin()).outputs) found.merge(Consumers(value));
    std::erase_if(found, [&](size_t index) {
      const Node& node = nodes_[index];
      return members.contains(index) || !node.step || node.is_taken || !node.step->fed_axes.empty() ||
             node.type == "ReduceLogSumExp" || HostFolds(index);
    });
    return found;
  }

  // Adds the fewest neighbours that still fuse, if any do.
  bool Grow(Members& members) const {
    std::set<Members> candidates = {members};
    for (int added = 1; added <= kLookAhead; added++) {
      std::set<Members> larger;
      for (const Members& candidate : candidates) {
        for (const size_t neighbour : Neighbours(candidate)) {
          Members trial = candidate;
          trial.insert(neighbour);
          std::string reason;
          if (larger.insert(trial).second && CountOperators(trial, reason) == 1) {
            members = std::move(trial);
            return true;
          }
        }
      }
      candidates = std::move(larger);
    }
    return false;
  }

  bool IsTiny(size_t softmax) const {
    const Value& logits = StepOf(softmax).inputs[0];
    // The host has no bfloat16 kernel.
    if (!logits.dims || logits.dims->empty() || logits.datatype == smx_datatype_bf16) return false;
    const Dims& dims = *logits.dims;
    const int64_t axis = IntAttribute(nodes_[softmax].node, "axis", -1);
    if (std::ranges::count(dims, SMX_UNKNOWN_SIZE) != 0 || (axis != -1 && std::cmp_not_equal(axis + 1, dims.size())))
      return false;
    const size_t rows = std::reduce(dims.begin(), dims.end() - 1, size_t{1}, std::multiplies());
    return rows < kFewestRows && rows * dims.back() < kFewestElements;
  }

  // The host turns BERT's attention into one operator, but only in the form that early exporters wrote.
  bool HostFusesAttention(size_t softmax) const {
    const Members readers = Consumers(StepOf(softmax).outputs[0]);
    if (IntAttribute(nodes_[softmax].node, "axis", -1) != 3 || readers.size() != 1) return false;
    size_t index = *readers.begin();
    // Back from the product with the values to their projection: each node, and the input by which the path goes on.
    for (const auto& [type, input] : {std::pair("MatMul", 1), {"Transpose", 0}, {"Reshape", 0}, {"Add", 0}}) {
      if (nodes_[index].type != type) return false;
      const auto producer = producers_.find(nodes_[index].node.GetInputs()[input].GetName());
      if (producer == producers_.end()) return false;
      index = producer->second;
    }
    return nodes_[index].type == "MatMul";
  }

  // Empty if the provider is expected to be faster than the host.
  std::string WhyNoFaster(const Members& members, size_t softmax) const {
    if (members.size() == 1 && IsTiny(softmax)) return "it is too small to gain";
    if (HostFusesAttention(softmax)) return "the host fuses the whole attention";
    const Value& logits = StepOf(softmax).inputs[0];
    const bool is_quantized =
        IsProducedBy(logits, "DequantizeLinear") && IsConsumedBy(StepOf(softmax).outputs[0], "QuantizeLinear");
    if (is_quantized && (*members.begin() == softmax || *members.rbegin() == softmax)) {
      return "the host fuses it with its quantisation";
    }
    return "";
  }

  std::vector<Node> nodes_;
  std::map<std::string, size_t> producers_;
  std::map<std::string, Members> consumers_;
  std::set<std::string> graph_outputs_;
};

}  // namespace

std::vector<Group> Partition(Ort::ConstGraph graph, bool claim_all) { return Partitioner(graph).Run(claim_all); }

}  // namespace smx::ort
