// The environment interface, and its implementation for a tabular Markov decision process.
#pragma once

#include <optional>
#include <vector>

#include "structures/alias_sampler.hpp"

namespace nearfield::reinforcement {

// After termination the future return is zero. After truncation it is bootstrapped from `state`.
struct Step {
  Index state;
  double reward;
  bool terminated, truncated;
};

class Environment {
 public:
  Environment(size_t state_count, size_t action_count)
      : state_count(state_count), action_count(action_count) {}
  virtual ~Environment() = default;

  virtual Index reset(Random& random) = 0;
  virtual Step step(Index state, Index action, Random& random) = 0;

  const size_t state_count, action_count;
};

// The outcomes of action a in state s are those in [offsets[i], offsets[i + 1]), where
// i = s * action_count + a.
struct Outcomes {
  std::span<const Offset> offsets;
  const float* probabilities;
  const Index* next_states;
  const double* rewards;
  const bool* terminated;
};

class TabularProcess final : public Environment {
 public:
  TabularProcess(std::span<const float> start_probabilities, const Outcomes& outcomes)
      : Environment(start_probabilities.size(),
                    (outcomes.offsets.size() - 1) / start_probabilities.size()),
        start_sampler_(start_probabilities),
        outcomes_(outcomes) {
    for (size_t pair_index = 0; pair_index < state_count * action_count; ++pair_index) {
      const auto outcome_count =
          size_t(outcomes.offsets[pair_index + 1] - outcomes.offsets[pair_index]);
      auto& sampler = samplers_.emplace_back();
      if (outcome_count > 1)
        sampler.emplace(
            std::span(outcomes.probabilities + outcomes.offsets[pair_index], outcome_count));
    }
  }

  Index reset(Random& random) override { return start_sampler_(random); }

  Step step(Index state, Index action, Random& random) override {
    const size_t pair_index = state * action_count + action;
    const Offset outcome = outcomes_.offsets[pair_index] +
                           (samplers_[pair_index] ? (*samplers_[pair_index])(random) : 0);
    return {outcomes_.next_states[outcome], outcomes_.rewards[outcome],
            outcomes_.terminated[outcome], false};
  }

 private:
  structures::AliasSampler start_sampler_;
  Outcomes outcomes_;
  std::vector<std::optional<structures::AliasSampler>> samplers_;
};

}  // namespace nearfield::reinforcement
