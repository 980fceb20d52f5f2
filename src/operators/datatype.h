// Facts about each smx_datatype.
#pragma once

#include <cstddef>
#include <cstdint>

#include "smxpack.h"

namespace smx {

// A set of datatypes, and how a message calls it.
struct TypeSet {
  uint32_t members;
  const char* description;

  constexpr bool contains(smx_datatype type) const {
    return static_cast<uint32_t>(type) < 32 && (members >> type & 1) != 0;
  }
};

constexpr TypeSet kNarrowFloatTypes = {1U << smx_datatype_fp32 | 1U << smx_datatype_fp16 | 1U << smx_datatype_bf16,
                                       "fp32, fp16 or bf16"};
constexpr TypeSet kFloatTypes = {kNarrowFloatTypes.members | 1U << smx_datatype_fp64, "a float type"};
constexpr TypeSet kQuantizedTypes = {1U << smx_datatype_qint8 | 1U << smx_datatype_quint8, "qint8 or quint8"};
constexpr TypeSet kNumberTypes = {kFloatTypes.members | kQuantizedTypes.members, "a float type, qint8 or quint8"};
constexpr TypeSet kIndexTypes = {1U << smx_datatype_int32 | 1U << smx_datatype_int64, "int32 or int64"};
constexpr TypeSet kBoolType = {1U << smx_datatype_bool, "bool"};

struct TypeFacts {
  const char* name;
  size_t size;
};

inline constexpr TypeFacts kTypeFacts[] = {{"invalid", 0}, {"fp32", 4},   {"fp16", 2},    {"qint8", 1}, {"quint8", 1},
                                           {"qint32", 4},  {"qcint8", 1}, {"qcint32", 4}, {"bf16", 2},  {"fp64", 8},
                                           {"int32", 4},   {"int64", 8},  {"bool", 1}};

constexpr const char* type_name(smx_datatype type) {
  return static_cast<uint32_t>(type) <= smx_datatype_bool ? kTypeFacts[type].name : "unknown";
}

// For a type that has been checked.
constexpr size_t type_size(smx_datatype type) { return kTypeFacts[type].size; }

}  // namespace smx
