// An operator that is nothing but the plan of a stateless call.
#pragma once

#include "src/operators/operator.h"

namespace smx {

// A Plan has kMaker, read(flags, the call's arguments) and run(executor).
template <class Plan>
struct PlannedOperator : smx_operator {
  static constexpr const char* kMaker = Plan::kMaker;
  Plan plan;
};

template <class Plan, class... Arguments>
smx_status plan_and_run(const smx_executor* executor, uint32_t flags, const Arguments&... arguments) {
  Plan plan;
  SMX_TRY(plan.read(flags, arguments...));
  return plan.run(executor);
}

template <class Plan, class... Arguments>
smx_status set_up_plan(smx_operator_t op, const Arguments&... arguments) {
  using Op = PlannedOperator<Plan>;
  SMX_TRY(check_operator<Op>(op));
  Plan plan = {};
  SMX_TRY(plan.read(op->flags & ~SMX_FLAG_YIELD_WORKERS, arguments...));
  static_cast<Op*>(op)->plan = plan;
  op->run = [](const smx_operator& self, const smx_executor* executor) {
    return static_cast<const Op&>(self).plan.run(executor);
  };
  return smx_status_success;
}

}  // namespace smx
