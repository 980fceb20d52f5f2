// Chooses the nodes that the provider takes.
#pragma once

#include <onnxruntime_cxx_api.h>

#include <string>
#include <vector>

namespace smx::ort {

// A softmax or logsumexp, with the neighbours that fuse with it.
struct Group {
  std::vector<Ort::ConstNode> nodes;
  // Empty if the provider takes the group.
  std::string reason_to_leave;
};

// With `claim_all`, a group is left only if the library cannot run it.
std::vector<Group> Partition(Ort::ConstGraph graph, bool claim_all);

}  // namespace smx::ort
