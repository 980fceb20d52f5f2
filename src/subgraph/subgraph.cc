// Creating a subgraph and defining its values.
#include "smxpack.h"
#include "src/operators/tensor.h"
#include "src/platform/error.h"
#include "src/subgraph/graph.h"
#include "src/subgraph/object.h"
#include "src/subgraph/shapes.h"

namespace smx::subgraph {
namespace {

smx_status define_value(smx_subgraph_t subgraph, Value value, size_t num_dims, const size_t* dims, uint32_t external_id,
                        uint32_t* id_out) {
  SMX_REQUIRE(subgraph, "subgraph is NULL");
  SMX_REQUIRE(id_out, "id_out is NULL");
  SMX_REQUIRE((value.flags & ~(SMX_VALUE_FLAG_EXTERNAL_INPUT | SMX_VALUE_FLAG_EXTERNAL_OUTPUT)) == 0,
              "flags 0x%x are not those of a value", unsigned{value.flags});
  if (num_dims == kUnknown) {
    SMX_REQUIRE(!value.is_input(), "an external input needs a rank, but num_dims is SMX_UNKNOWN_SIZE");
    value.shape.rank = kUnknown;
  } else {
    SMX_TRY(read_value_shape(num_dims, dims, value.shape));
  }
  if (value.is_static()) {
    SMX_REQUIRE(!value.is_output(), "a value with static data cannot be an external output");
    // Delegates written for XNNPACK flag every input of their piece, constant or not.
    value.flags = 0;
    SMX_REQUIRE(value.shape.known(), "a value with static data cannot have SMX_UNKNOWN_SIZE in its shape");
    SMX_REQUIRE(reinterpret_cast<uintptr_t>(value.static_data) % type_size(value.datatype) == 0,
                "data %p is not aligned for %s", value.static_data, type_name(value.datatype));
  }

  Array<Value>& values = subgraph->graph.values;
  if (external_id == kNone) {
    SMX_CHECK(values.size() < kNone, smx_status_out_of_memory, "the subgraph has run out of value ids");
    SMX_TRY(values.append(value));
    *id_out = values.size() - 1;
    return smx_status_success;
  }
  SMX_REQUIRE(external_id < subgraph->external_value_ids, "external_id %u is not among the %u reserved ids",
              unsigned{external_id}, unsigned{subgraph->external_value_ids});
  SMX_REQUIRE(values[external_id].datatype == smx_datatype_invalid, "value %u is already defined",
              unsigned{external_id});
  values[external_id] = value;
  *id_out = external_id;
  return smx_status_success;
}

}  // namespace
}  // namespace smx::subgraph

using namespace smx::subgraph;

smx_status smx_create_subgraph(uint32_t external_value_ids, uint32_t flags, smx_subgraph_t* subgraph_out) {
  SMX_REQUIRE(subgraph_out, "subgraph_out is NULL");
  SMX_REQUIRE(flags == 0, "flags is 0x%x, but a subgraph takes none", unsigned{flags});
  return create_object(subgraph_out, [&](smx_subgraph& subgraph) {
    subgraph.external_value_ids = external_value_ids;
    return subgraph.graph.values.assign(external_value_ids, {});
  });
}

smx_status smx_define_tensor_value(smx_subgraph_t subgraph, smx_datatype datatype, size_t num_dims, const size_t* dims,
                                   const void* data, uint32_t external_id, uint32_t flags, uint32_t* id_out) {
  SMX_CHECK(smx::kFloatTypes.contains(datatype) || smx::kIndexTypes.contains(datatype) || datatype == smx_datatype_bool,
            smx_status_unsupported_parameter, "datatype %d (%s) is not a float type, int32, int64 or bool", datatype,
            smx::type_name(datatype));
  return define_value(subgraph, {.datatype = datatype, .flags = flags, .static_data = data}, num_dims, dims,
                      external_id, id_out);
}

smx_status smx_define_quantized_tensor_value(smx_subgraph_t subgraph, smx_datatype datatype, int32_t zero_point,
                                             float scale, size_t num_dims, const size_t* dims, const void* data,
                                             uint32_t external_id, uint32_t flags, uint32_t* id_out) {
  SMX_CHECK(smx::kQuantizedTypes.contains(datatype), smx_status_unsupported_parameter,
            "datatype %d (%s) is not qint8 or quint8", datatype, smx::type_name(datatype));
  SMX_TRY(smx::check_quantization("the value", datatype, scale, zero_point));
  const Value value = {
      .datatype = datatype, .flags = flags, .scale = scale, .zero_point = zero_point, .static_data = data};
  return define_value(subgraph, value, num_dims, dims, external_id, id_out);
}

smx_status smx_delete_subgraph(smx_subgraph_t subgraph) { return delete_object(subgraph); }
