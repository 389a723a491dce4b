#include "reinforcement/learning.hpp"

#include <cmath>

namespace nearfield::reinforcement {
namespace {

// Caches the value of a Decay for each of many visit counters.
class Schedule {
 public:
  Schedule(const Decay& decay, std::vector<Offset> visits)
      : decay_(decay), visits_(std::move(visits)) {
    for (const Offset visit_count : visits_) values_.push_back(compute_value(visit_count));
  }

  double operator[](size_t index) const { return values_[index]; }
  Offset get_visit_count(size_t index) const { return visits_[index]; }

  // pow() costs more than an environment step and changes slowly at high counts, so beyond
  // kExactVisitCount the value is recomputed only at every 64th visit.
  void record_visit(size_t index) {
    const Offset visit_count = ++visits_[index];
    if (decay_.power != 0 && (visit_count < kExactVisitCount || visit_count % 64 == 0))
      values_[index] = compute_value(visit_count);
  }

 private:
  static constexpr Offset kExactVisitCount = 4096;

  double compute_value(Offset visit_count) const {
    return std::max(decay_.floor,
                    decay_.start * std::pow(1 + double(visit_count) / decay_.scale, -decay_.power));
  }

  Decay decay_;
  std::vector<Offset> visits_;
  std::vector<double> values_;
};

// select_action(state) returns an episode's first action, and update(state, action, step, is_last)
// returns each later one.
template <class SelectAction, class Update>
EpisodeHistory run_episodes(Context& context, Environment& environment,
                            const EpisodeOptions& options, Random& random,
                            const SelectAction& select_action, const Update& update) {
  EpisodeHistory history{Array<double>(options.episode_count),
                         Array<Offset>(options.episode_count)};
  for (size_t episode = 0, total_steps = 0; episode < options.episode_count; ++episode) {
    Index state = environment.reset(random), action = select_action(state);
    double episode_return = 0;
    size_t length = 0;
    for (bool is_last = false; !is_last;) {
      const Step step = environment.step(state, action, random);
      is_last = ++length >= options.max_steps || step.terminated || step.truncated;
      action = update(state, action, step, is_last);
      state = step.state;
      episode_return += step.reward;
      if (++total_steps % 4096 == 0)
        context.progress.report("learning", double(episode) / double(options.episode_count));
    }
    history.returns[episode] = episode_return;
    history.lengths[episode] = Offset(length);
  }
  context.progress.report("learning", 1);
  return history;
}

}  // namespace

EpisodeHistory learn_action_values(Context& context, Environment& environment,
                                   const EpisodeOptions& options, TdTarget target,
                                   const Decay& epsilon, const Decay& learning_rate,
                                   MatrixView<double> values, MatrixView<Offset> visits) {
  const size_t action_count = environment.action_count;
  std::vector<Offset> state_visits(environment.state_count);
  for (size_t pair_index = 0; pair_index < visits.rows * action_count; ++pair_index)
    state_visits[pair_index / action_count] += visits.data[pair_index];
  Schedule epsilons(epsilon, state_visits),
      learning_rates(learning_rate, {visits[0], visits[visits.rows]});
  Random random(options.seed);

  const auto select_action = [&](Index state) {
    if (random.uniform() < epsilons[state]) return Index(random.next_below(action_count));
    const double* const action_values = values[state];
    size_t best_action = 0;
    for (size_t action = 1, tie_count = 1; action < action_count; ++action) {
      if (action_values[action] > action_values[best_action])
        best_action = action, tie_count = 1;
      else if (action_values[action] == action_values[best_action] &&
               random.next_below(++tie_count) == 0)
        best_action = action;
    }
    return Index(best_action);
  };
  const auto update = [&](Index state, Index action, const Step& step, bool is_last) {
    const double* const action_values = values[step.state];
    Index next_action = 0;
    double next_value = 0;
    if (target == TdTarget::sarsa) {
      next_value = action_values[next_action = select_action(step.state)];
    } else {
      double max_value = action_values[0], value_sum = 0;
      for (size_t candidate = 0; candidate < action_count; ++candidate)
        max_value = std::max(max_value, action_values[candidate]),
        value_sum += action_values[candidate];
      next_value =
          target == TdTarget::greedy
              ? max_value
              : max_value + epsilons[step.state] * (value_sum / double(action_count) - max_value);
    }
    const size_t pair_index = state * action_count + action;
    values.data[pair_index] +=
        learning_rates[pair_index] *
        (step.reward + (step.terminated ? 0 : options.discount * next_value) -
         values.data[pair_index]);
    ++visits.data[pair_index];
    learning_rates.record_visit(pair_index);
    epsilons.record_visit(state);
    return target == TdTarget::sarsa || is_last ? next_action : select_action(step.state);
  };
  return run_episodes(context, environment, options, random, select_action, update);
}

Array<double> predict_values(Context& context, Environment& environment,
                             const EpisodeOptions& options, MatrixView<const float> policy,
                             PredictionMethod method, const Decay& learning_rate) {
  std::vector<structures::AliasSampler> samplers;
  for (size_t state = 0; state < policy.rows; ++state)
    samplers.emplace_back(std::span(policy[state], policy.columns));
  Array<double> values(policy.rows, 0.0);
  Schedule learning_rates(learning_rate, std::vector<Offset>(policy.rows));
  Random random(options.seed);
  std::vector<std::pair<Index, double>> trajectory;    // (state, reward of its action)
  std::vector<Offset> occurrence_counts(policy.rows);  // per state, in trajectory

  const auto select_action = [&](Index state) { return samplers[state](random); };
  const auto update = [&](Index state, Index, const Step& step, bool is_last) {
    trajectory.emplace_back(state, step.reward);
    ++occurrence_counts[state];
    if (!is_last && method != PredictionMethod::temporal_difference)
      return select_action(step.state);
    double discounted_return = step.terminated ? 0 : values[step.state];
    for (; !trajectory.empty(); trajectory.pop_back()) {
      const auto [visited_state, reward] = trajectory.back();
      discounted_return = reward + options.discount * discounted_return;
      if (--occurrence_counts[visited_state] > 0 && method == PredictionMethod::first_visit)
        continue;
      values[visited_state] +=
          learning_rates[visited_state] * (discounted_return - values[visited_state]);
      learning_rates.record_visit(visited_state);
    }
    return select_action(step.state);
  };
  run_episodes(context, environment, options, random, select_action, update);
  for (size_t state = 0; state < policy.rows; ++state) {
    if (learning_rates.get_visit_count(state) == 0) values[state] = NAN;
  }
  return values;
}

}  // namespace nearfield::reinforcement
