#include <cmath>

#include "optimize/minimize.hpp"
#include "optimize/vectors.hpp"

namespace nearfield::optimize {
namespace {

// Approximately solves H * step = -gradient by conjugate gradients. Stops when an iteration adds
// little to the decrease of the quadratic model (Nash 2000).
void solve_newton_step(Context& context, TwiceDifferentiableObjective& objective,
                       ConstVector gradient, Vector step, double cg_tolerance) {
  const size_t size = step.size();
  Array<double> residual(size), direction(size), scratch(size);
  for_each_index(context, size, [&](size_t i) {
    step[i] = direction[i] = 0;
    scratch[i] = residual[i] = -gradient[i];
  });
  double decrease = 0, previous_squared_residual = 1;
  for (size_t cg_iteration = 1; cg_iteration <= 2 * size + 10; ++cg_iteration) {
    objective.precondition(scratch);
    const double squared_residual = dot(context, residual, scratch);
    const double beta = squared_residual / previous_squared_residual;
    if (!(squared_residual > 0)) return;
    previous_squared_residual = squared_residual;
    for_each_index(context, size,
                   [&](size_t i) { direction[i] = scratch[i] + beta * direction[i]; });
    objective.multiply_hessian(direction, scratch);
    const double curvature = dot(context, direction, scratch);
    const double step_size = squared_residual / curvature;
    // Without curvature, the line search determines the step size.
    if (!(curvature > 1e-14 * squared_residual)) {
      if (cg_iteration == 1) std::copy(direction.begin(), direction.end(), step.begin());
      return;
    }
    for_each_index(context, size, [&](size_t i) {
      step[i] += step_size * direction[i];
      scratch[i] = residual[i] -= step_size * scratch[i];
    });
    decrease += step_size * squared_residual;
    if (double(cg_iteration) * step_size * squared_residual <= cg_tolerance * decrease) return;
  }
}

}  // namespace

Minimum minimize_newton(Context& context, TwiceDifferentiableObjective& objective, Vector point,
                        const StoppingCriteria& stopping) {
  Array<double> gradient(point.size()), step(point.size()), trial(point.size());
  double value = objective.evaluate(point, gradient), cg_tolerance = 0.3;
  const double initial_value = value;
  for (size_t iteration = 1; iteration <= stopping.max_iterations; ++iteration) {
    solve_newton_step(context, objective, gradient, step, cg_tolerance);
    const double derivative = dot(context, gradient, step), previous_value = value;
    const auto try_step = [&](double step_size) {
      for_each_index(context, point.size(),
                     [&](size_t i) { trial[i] = point[i] + step_size * step[i]; });
      return TrialStep{value = objective.evaluate(trial, gradient), step_size * derivative};
    };
    if (!(derivative < 0) || !search_line(previous_value, 1, try_step))
      return {previous_value, iteration, std::isfinite(previous_value)};
    std::copy(trial.begin(), trial.end(), point.begin());
    if (-derivative / 2 <= stopping.compute_min_decrease(value, initial_value))
      return {value, iteration, true};
    cg_tolerance = std::clamp(std::pow(-derivative / previous_value, 0.25), 0.01, 0.3);
    context.progress.report("fitting", double(iteration) / double(stopping.max_iterations));
  }
  return {value, stopping.max_iterations, false};
}

}  // namespace nearfield::optimize
