// ONNX nodes as nodes of a subgraph.
#pragma once

#include <onnxruntime_cxx_api.h>

#include <optional>

#include "delegates/onnxruntime/program.h"

namespace smx::ort {

// Empty if the operator, or this use of it, has no counterpart. Types are left for the library to judge.
std::optional<Step> Translate(Ort::ConstNode node);

// An optional attribute of an integer, or `fallback`.
int64_t IntAttribute(Ort::ConstNode node, const char* name, int64_t fallback);

}  // namespace smx::ort
