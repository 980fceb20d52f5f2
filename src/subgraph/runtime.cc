// Creating, reshaping and invoking a runtime.
#include "src/subgraph/runtime.h"

#include "src/platform/error.h"
#include "src/platform/parallel.h"
#include "src/subgraph/object.h"
#include "src/subgraph/passes/passes.h"
#include "src/subgraph/schedule.h"
#include "src/subgraph/shapes.h"
#include "src/subgraph/steps.h"
#include "src/subgraph/text.h"

namespace smx::subgraph {
namespace {

using State = smx_runtime::State;

// The first external input whose shape has yet to be given, or kNone.
ValueId unknown_input(const smx_runtime& runtime) {
  for (const auto& external : runtime.externals) {
    const Value& value = runtime.plan.values[external.id];
    if (value.is_input() && !value.shape.known()) return external.id;
  }
  return kNone;
}

// Follows a change of shapes, after which the caller's buffers may be too small.
smx_status place_values(smx_runtime& runtime) {
  SMX_TRY(runtime.arena.place(runtime.plan.values));
  for (const auto& external : runtime.externals) runtime.plan.values[external.id].data = nullptr;
  runtime.state = State::kNeedsSetup;
  return smx_status_success;
}

smx_status build(smx_runtime& runtime, const Graph& source, uint32_t flags) {
  Graph& plan = runtime.plan;
  SMX_TRY(schedule(source, runtime.allocator, plan));
  SMX_TRY(runtime.defined.assign(plan.nodes));
  optimize(plan, (flags & SMX_FLAG_NO_OPERATOR_FUSION) == 0);
  SMX_TRY(runtime.arena.plan(plan));
  for (ValueId id = 0; id < plan.values.size(); ++id) {
    Value& value = plan.values[id];
    value.data = const_cast<void*>(value.static_data);
    if (value.is_external()) SMX_TRY(runtime.externals.append({id, nullptr}));
  }
  SMX_TRY(runtime.operators.assign(plan.nodes.size(), nullptr));
  for (size_t i = 0; i < plan.nodes.size(); ++i) {
    SMX_TRY(create_operator(plan.nodes[i], plan.values, &runtime.operators[i]));
  }
  return unknown_input(runtime) == kNone ? place_values(runtime) : smx_status_success;
}

smx_status invoke(const smx_runtime& runtime, const smx_executor* executor) {
  if (runtime.state != State::kReady) [[unlikely]] {
    SMX_TRY(check_reshaped(runtime));
    return fail(smx_status_invalid_state, "the runtime cannot be invoked before smx_setup_runtime");
  }
  for (smx_operator_t op : runtime.operators) SMX_TRY(smx_run_operator_with_executor(op, executor));
  return smx_status_success;
}

}  // namespace

smx_status check_reshaped(const smx_runtime& runtime) {
  SMX_CHECK(runtime.state != State::kNeedsReshape, smx_status_invalid_state,
            "an input's shape is new or unknown: smx_reshape_runtime must succeed first");
  return smx_status_success;
}

smx_status check_external(const smx_runtime& runtime, ValueId id) {
  SMX_REQUIRE(id < runtime.plan.values.size() && runtime.plan.values[id].is_external(),
              "value %u is not an external input or output", unsigned{id});
  return smx_status_success;
}

}  // namespace smx::subgraph

using namespace smx::subgraph;

smx_status smx_create_runtime(smx_subgraph_t subgraph, smx_runtime_t* runtime_out) {
  return smx_create_runtime_v2(subgraph, nullptr, 0, runtime_out);
}

smx_status smx_create_runtime_v2(smx_subgraph_t subgraph, pthreadpool_t threadpool, uint32_t flags,
                                 smx_runtime_t* runtime_out) {
  constexpr uint32_t kFlags = SMX_FLAG_NO_OPERATOR_FUSION | SMX_FLAG_YIELD_WORKERS | SMX_FLAG_HINT_SPARSE_INFERENCE |
                              SMX_FLAG_HINT_FP16_INFERENCE;
  SMX_REQUIRE(subgraph, "subgraph is NULL");
  SMX_REQUIRE(runtime_out, "runtime_out is NULL");
  SMX_CHECK((flags & SMX_FLAG_FORCE_FP16_INFERENCE) == 0, smx_status_unsupported_parameter,
            "SMX_FLAG_FORCE_FP16_INFERENCE would break the error bounds; declare fp16 values instead");
  SMX_REQUIRE((flags & ~kFlags) == 0, "a runtime does not take flags 0x%x", unsigned{flags & ~kFlags});
  return create_object(runtime_out, [&](smx_runtime& runtime) {
    runtime.executor = smx::pool_executor(threadpool, flags);
    return build(runtime, subgraph->graph, flags);
  });
}

smx_status smx_reshape_external_value(smx_runtime_t runtime, uint32_t external_id, size_t num_dims,
                                      const size_t* dims) {
  SMX_REQUIRE(runtime, "runtime is NULL");
  SMX_TRY(check_external(*runtime, external_id));
  Value& value = runtime->plan.values[external_id];
  const unsigned id = external_id;
  SMX_REQUIRE(value.is_input(), "value %u is an output, whose shape follows from those of the inputs", id);
  SMX_REQUIRE(num_dims == value.shape.rank, "value %u has rank %zu, but num_dims is %zu", id, value.shape.rank,
              num_dims);
  Shape shape;
  SMX_TRY(read_value_shape(num_dims, dims, shape));
  SMX_REQUIRE(shape.known(), "the new shape %s of value %u holds SMX_UNKNOWN_SIZE", ShapeText(shape).chars, id);
  if (!std::equal(shape.begin(), shape.end(), value.shape.begin())) {
    value.shape = shape;
    runtime->state = State::kNeedsReshape;
  }
  return smx_status_success;
}

smx_status smx_reshape_runtime(smx_runtime_t runtime) {
  SMX_REQUIRE(runtime, "runtime is NULL");
  if (runtime->state != State::kNeedsReshape) return smx_status_success;
  Array<Value>& values = runtime->plan.values;
  const ValueId unknown = unknown_input(*runtime);
  SMX_CHECK(unknown == kNone, smx_status_invalid_state, "value %u still has shape %s: call smx_reshape_external_value",
            unsigned{unknown}, ShapeText(values[unknown].shape).chars);
  for (const Node& node : runtime->defined) {
    Shape inferred[kMaxOutputs];
    SMX_TRY(infer_shapes(node, values, inferred));
    values[node.outputs[0]].shape = inferred[0];
    if (node.outputs[1] != kNone) values[node.outputs[1]].shape = inferred[1];
  }
  return place_values(*runtime);
}

smx_status smx_get_external_value_shape(smx_runtime_t runtime, uint32_t external_id, size_t* num_dims, size_t* dims) {
  SMX_REQUIRE(runtime, "runtime is NULL");
  SMX_REQUIRE(num_dims, "num_dims is NULL");
  SMX_REQUIRE(dims, "dims is NULL");
  SMX_TRY(check_external(*runtime, external_id));
  const Value& value = runtime->plan.values[external_id];
  if (!value.is_input()) SMX_TRY(check_reshaped(*runtime));
  *num_dims = value.shape.rank;
  std::copy(value.shape.begin(), value.shape.end(), dims);
  return smx_status_success;
}

smx_status smx_invoke_runtime(smx_runtime_t runtime) {
  SMX_REQUIRE(runtime, "runtime is NULL");
  return invoke(*runtime, &runtime->executor);
}

smx_status smx_invoke_runtime_with_executor(smx_runtime_t runtime, const smx_executor* executor) {
  SMX_REQUIRE(runtime, "runtime is NULL");
  SMX_TRY(smx::check_executor(executor));
  return invoke(*runtime, executor);
}

smx_status smx_delete_runtime(smx_runtime_t runtime) { return delete_object(runtime); }
