#include <cmath>
#include <deque>

#include "optimize/minimize.hpp"
#include "optimize/vectors.hpp"

namespace nearfield::optimize {
namespace {

constexpr size_t kHistorySize = 10;
constexpr size_t kConvergenceWindow = 5;  // iterations whose total decrease is tested

// The most recent steps and gradient changes. They only affect the search direction, so they are
// stored as float32 unit vectors, which halves the memory traffic that limits large models.
class History {
 public:
  History(Context& context, Objective& objective, bool is_preconditioned)
      : context_(context), objective_(objective), is_preconditioned_(is_preconditioned) {}

  bool empty() const { return pairs_.empty(); }
  void clear() { pairs_.clear(); }

  void add_pair(ConstVector step, Vector gradient_change) {
    const double curvature = dot(context_, step, gradient_change);
    const double step_norm = std::sqrt(dot(context_, step, step));
    const double change_norm = std::sqrt(dot(context_, gradient_change, gradient_change));
    if (!(curvature > 1e-12 * step_norm * change_norm)) return;
    CorrectionPair pair;
    if (pairs_.size() < kHistorySize) {
      pair = {Array<float>(step.size()), Array<float>(step.size())};
    } else {
      pair = std::move(pairs_.front());
      pairs_.pop_front();
    }
    pair.cosine = curvature / step_norm / change_norm;
    pair.norm_ratio = step_norm / change_norm;
    const double inverse_step_norm = 1 / step_norm, inverse_change_norm = 1 / change_norm;
    for_each_index(context_, step.size(), [&](size_t i) {
      pair.step[i] = float(step[i] * inverse_step_norm);
      pair.gradient_change[i] = float(gradient_change[i] * inverse_change_norm);
    });
    double preconditioned_norm = change_norm;
    if (is_preconditioned_) {
      objective_.precondition(gradient_change);
      preconditioned_norm =
          update_and_dot(gradient_change, 0, pair.gradient_change, pair.gradient_change);
    }
    scale_ = curvature / change_norm / preconditioned_norm;
    pairs_.push_back(std::move(pair));
  }

  // The two-loop recursion. Each pass over `vector` also computes the next pass's dot product.
  void multiply_inverse_hessian(Vector vector) {
    const size_t pair_count = pairs_.size();
    double alphas[kHistorySize];
    double product =
        pair_count ? update_and_dot(vector, 0, pairs_.back().step, pairs_.back().step) : 0;
    for (size_t k = pair_count; k-- > 0;) {
      alphas[k] = product / pairs_[k].cosine;
      product = update_and_dot(vector, -alphas[k], pairs_[k].gradient_change,
                               k ? pairs_[k - 1].step : pairs_[k].gradient_change);
    }
    if (is_preconditioned_) objective_.precondition(vector);
    if (pair_count == 0) return;
    for_each_index(context_, vector.size(), [&](size_t i) { vector[i] *= scale_; });
    product = update_and_dot(vector, 0, pairs_[0].gradient_change, pairs_[0].gradient_change);
    for (size_t k = 0; k < pair_count; ++k) {
      const CorrectionPair& pair = pairs_[k];
      product =
          update_and_dot(vector, alphas[k] * pair.norm_ratio - product / pair.cosine, pair.step,
                         k + 1 < pair_count ? pairs_[k + 1].gradient_change : pair.step);
    }
  }

 private:
  struct CorrectionPair {
    Array<float> step, gradient_change;
    double cosine = 0, norm_ratio = 0;  // cos(step, change) and |step| / |change|
  };

  double update_and_dot(Vector vector, double factor, const Array<float>& addend,
                        const Array<float>& next) {
    return parallel_sum(context_, vector.size(), kVectorGrain, [&](Chunk chunk) {
      return add_and_dot(vector.subspan(chunk.begin, chunk.end - chunk.begin), factor,
                         &addend[chunk.begin], &next[chunk.begin]);
    });
  }

  Context& context_;
  Objective& objective_;
  bool is_preconditioned_;
  std::deque<CorrectionPair> pairs_;
  double scale_ = 1;
};

// Returns the minimum-norm subgradient of the objective plus weight * |coordinate|.
double compute_pseudo_gradient(double coordinate, double derivative, double weight) {
  if (coordinate != 0) return derivative + std::copysign(weight, coordinate);
  return derivative - std::clamp(derivative, -weight, weight);
}

}  // namespace

Minimum minimize_lbfgs(Context& context, Objective& objective, Vector point,
                       const StoppingCriteria& stopping, ConstVector l1) {
  const size_t size = point.size();
  Array<double> gradient(size), direction(size), trial(size), trial_gradient(size);
  const auto evaluate = [&](ConstVector position, Vector out_gradient) {
    return objective.evaluate(position, out_gradient) +
           sum_terms(context, l1.size(), [&](size_t i) { return l1[i] * std::abs(position[i]); });
  };
  const auto get_derivative = [&](size_t i) {
    return l1.empty() ? gradient[i] : compute_pseudo_gradient(point[i], gradient[i], l1[i]);
  };
  History history(context, objective, l1.empty());
  std::vector<double> values{evaluate(point, gradient)};
  for (size_t iteration = 0; iteration < stopping.max_iterations; iteration = values.size() - 1) {
    const double value = values.back();
    for_each_index(context, size, [&](size_t i) { direction[i] = -get_derivative(i); });
    history.multiply_inverse_hessian(direction);
    const double decrease = -sum_terms(context, size, [&](size_t i) {
      // A zero coordinate may move only in a descent direction. Nonzero coordinates are
      // unconstrained (Gong and Ye 2015).
      if (!l1.empty() && l1[i] > 0 && point[i] == 0 && direction[i] * get_derivative(i) >= 0)
        direction[i] = 0;
      return direction[i] * get_derivative(i);
    });
    const double recent_decrease =
        values[iteration - std::min(iteration, kConvergenceWindow)] - value;
    if (!history.empty() && decrease > 0 &&
        std::max(decrease, recent_decrease) <= stopping.compute_min_decrease(value, values[0])) {
      return {value, iteration, true};
    }

    double trial_value = value;
    const auto try_step = [&](double step_size) {
      const double predicted_change = sum_terms(context, size, [&](size_t i) {
        trial[i] = point[i] + step_size * direction[i];
        if (!l1.empty() && l1[i] > 0 && trial[i] * point[i] < 0) trial[i] = 0;
        return (trial[i] - point[i]) * get_derivative(i);
      });
      trial_value = evaluate(trial, trial_gradient);
      return TrialStep{trial_value, std::min(predicted_change, -1e-4 * step_size * decrease)};
    };
    // Without history, start at the step where the linear model is zero, which is scale-invariant.
    if (!(decrease > 0) || !search_line(value, history.empty() ? value / decrease : 1, try_step)) {
      if (history.empty() ||
          std::abs(decrease) <= stopping.compute_min_decrease(value, values[0])) {
        return {value, iteration, std::isfinite(value)};
      }
      history.clear();
      continue;
    }
    for_each_index(context, size, [&](size_t i) {
      direction[i] = trial[i] - point[i];
      gradient[i] = trial_gradient[i] - gradient[i];
      point[i] = trial[i];
    });
    history.add_pair(direction, gradient);
    std::swap(gradient, trial_gradient);
    values.push_back(trial_value);
    context.progress.report("fitting", double(iteration) / double(stopping.max_iterations));
  }
  return {values.back(), stopping.max_iterations, false};
}

}  // namespace nearfield::optimize
