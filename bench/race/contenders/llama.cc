// llama.cpp's top-p sampler.
#include <llama.h>

#include "bench/race/contender.h"

namespace smx::race {
namespace {

// Stands in for llama.cpp's own draw, which takes no uniform number and computes the softmax a second time.
llama_token draw_from(const llama_token_data_array& kept, float uniform) {
  double mass = 0;
  for (size_t i = 0; i < kept.size; ++i) mass += kept.data[i].p;
  double left = mass * uniform;
  size_t i = 0;
  while (i + 1 < kept.size && (left -= kept.data[i].p) >= 0) ++i;
  return kept.data[i].id;
}

Call prepare(const Workload& workload) {
  const Problem& problem = workload.problem;
  if (problem.operation != Operation::kTopP || problem.input_type != smx_datatype_fp32) return {};
  const std::shared_ptr<llama_sampler> sampler(llama_sampler_init_top_p(kTopP, 1), llama_sampler_free);
  return [&workload, sampler, candidates = std::vector<llama_token_data>(problem.channels)]() mutable {
    for (size_t row = 0; row < workload.problem.outer; ++row) {
      const float* logits = workload.input.as<float>() + row * candidates.size();
      for (size_t i = 0; i < candidates.size(); ++i) candidates[i] = {static_cast<llama_token>(i), logits[i], 0};
      llama_token_data_array kept = {candidates.data(), candidates.size(), -1, false};
      llama_sampler_apply(sampler.get(), &kept);
      workload.indices.as<int64_t>()[row] = draw_from(kept, workload.uniforms.as<float>()[row]);
    }
  };
}

}  // namespace
}  // namespace smx::race

void enter_race(const std::string& /*isa*/, smx::race::Contender& contender) {
  contender = {smx::race::prepare, false, ""};
}
