// Tabular control and prediction (Sutton and Barto 2018, chapters 5 and 6).
#pragma once

#include "base/parallel.hpp"
#include "reinforcement/environment.hpp"

namespace nearfield::reinforcement {

// The value after n visits is max(floor, start * (1 + n / scale)^-power).
struct Decay {
  double start, power, scale, floor;
};

struct EpisodeOptions {
  size_t episode_count;
  size_t max_steps;  // an episode is truncated at this length
  double discount;
  std::uint64_t seed;
};

// The estimate of the next state's value: the value of the next action taken, the maximum action
// value, or the expectation under the policy.
enum class TdTarget { sarsa, greedy, expected };

struct EpisodeHistory {
  Array<double> returns;  // not discounted
  Array<Offset> lengths;
};

// Updates the action `values` and their `visits` under an epsilon-greedy policy. `epsilon` decays
// with the visits to a state, and `learning_rate` with the visits to a state-action pair.
EpisodeHistory learn_action_values(Context& context, Environment& environment,
                                   const EpisodeOptions& options, TdTarget target,
                                   const Decay& epsilon, const Decay& learning_rate,
                                   MatrixView<double> values, MatrixView<Offset> visits);

enum class PredictionMethod { first_visit, every_visit, temporal_difference };

// Estimates the state values under `policy`, which has one row of action probabilities per state. A
// state in which no action was taken gets NaN.
Array<double> predict_values(Context& context, Environment& environment,
                             const EpisodeOptions& options, MatrixView<const float> policy,
                             PredictionMethod method, const Decay& learning_rate);

}  // namespace nearfield::reinforcement
