#include "supervised/dual_descent.hpp"

#include <cmath>

#include "base/random.hpp"

namespace nearfield::supervised {

optimize::Minimum run_dual_descent(Context& context, const DesignMatrix& design,
                                   TrainingTargets training, const double* rest_weights,
                                   double positive_class, Vector model,
                                   const DualDescentOptions& options) {
  struct Variable {
    double alpha, sign, inverse_curvature;
    double regularizer;  // hinge: the upper bound of alpha; squared hinge: the added curvature
  };
  Array<Variable> variables(design.row_count());
  std::vector<Index> order;
  RowBatch batch(design, 1);
  for (Index row = 0; size_t(row) < design.row_count(); ++row) {
    const bool is_positive = training.targets[row] == positive_class;
    const double weight = (is_positive ? training.weights : rest_weights)[row];
    batch.load({&row, 1});
    const double regularizer = options.is_squared_hinge ? 0.5 / weight : weight;
    const double curvature =
        batch.compute_squared_norm() + (options.is_squared_hinge ? regularizer : 0);
    variables[row] = {0, is_positive ? 1.0 : -1.0, 1 / curvature, regularizer};
    if (weight > 0 && curvature > 0) order.push_back(row);
  }

  // Shrinking: deactivate a variable at a bound if its gradient is outside the range of the
  // previous epoch.
  size_t active_count = order.size();
  double previous_max = INFINITY, previous_min = -INFINITY;
  for (size_t epoch = 1; epoch <= options.max_epochs; ++epoch) {
    const std::span<Index> rows(order.data(), active_count);
    Random random(options.seed, epoch);
    shuffle(rows, random);
    double max_gradient = -INFINITY, min_gradient = INFINITY;
    active_count = 0;
    for (size_t position = 0; position < rows.size(); ++position) {
      if (position % 1024 == 0) context.progress.poll();
      if (position + 8 < rows.size()) prefetch(&variables[rows[position + 8]]);
      design.prefetch_rows(rows, position);
      const Index row = rows[position];
      Variable& variable = variables[row];
      batch.load({&row, 1});
      batch.compute_scores(model.data());
      const double upper_bound = options.is_squared_hinge ? INFINITY : variable.regularizer;
      const double gradient =
          variable.sign * batch.values[0][0] - 1 +
          (options.is_squared_hinge ? variable.regularizer * variable.alpha : 0);
      if ((variable.alpha == 0 && gradient > previous_max) ||
          (variable.alpha == upper_bound && gradient < previous_min))
        continue;
      std::swap(rows[active_count++], rows[position]);
      const bool is_at_bound =
          (variable.alpha == 0 && gradient > 0) || (variable.alpha == upper_bound && gradient < 0);
      max_gradient = std::max(max_gradient, is_at_bound ? 0 : gradient);
      min_gradient = std::min(min_gradient, is_at_bound ? 0 : gradient);
      if (is_at_bound) continue;
      const double new_alpha =
          std::clamp(variable.alpha - gradient * variable.inverse_curvature, 0.0, upper_bound);
      batch.values[0][0] = variable.sign * (new_alpha - std::exchange(variable.alpha, new_alpha));
      batch.add_to(model.data());
    }
    previous_max = max_gradient > 0 ? max_gradient : INFINITY;
    previous_min = min_gradient < 0 ? min_gradient : -INFINITY;
    if (std::max(max_gradient, 0.0) - std::min(min_gradient, 0.0) > options.tolerance) continue;
    if (rows.size() == order.size()) return {0, epoch, true};
    active_count = order.size();
    previous_max = INFINITY, previous_min = -INFINITY;
  }
  return {0, options.max_epochs, false};
}

}  // namespace nearfield::supervised
