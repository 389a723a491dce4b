#include "supervised/sgd.hpp"

#include <cmath>

#include "optimize/vectors.hpp"

namespace nearfield::supervised {
namespace {

// Runs one epoch. prepare(rows) is called before each batch is scored. compute_updates(batch)
// replaces the scores with the multiples of the rows to add, and returns whether there is an
// update.
template <class Prepare, class ComputeUpdates>
void run_epoch(Context& context, const DesignMatrix& design, std::span<const Index> order,
               size_t batch_size, Vector point, const Prepare& prepare,
               const ComputeUpdates& compute_updates) {
  RowBatch batch(design, std::min(batch_size, order.size()));
  for (size_t first = 0, last_poll = 0; first < order.size(); first += batch_size) {
    const auto rows = order.subspan(first, std::min(batch_size, order.size() - first));
    design.prefetch_rows(order, first);
    prepare(rows);
    batch.load(rows);
    batch.compute_scores(point.data());
    if (compute_updates(batch)) batch.add_to(point.data());
    if (first >= last_poll + 256) context.progress.poll(), last_poll = first;
  }
}

// The dense part of an SVRG step: the full gradient of the epoch, and the penalty. It is applied to
// a column only when a row reads that column, so a sparse step costs O(stored entries).
class LazyUpdate {
 public:
  // `gradient` is the gradient at `snapshot`, including the penalty.
  LazyUpdate(const PenalizedDesign& problem, ConstVector snapshot, ConstVector gradient,
             double learning_rate)
      : design_(problem.design),
        increments_(snapshot.size(), 0.0),
        columns_(design_.column_count()) {
    for (size_t j = 0; j < columns_.size(); ++j) {
      const double penalty = problem.penalties[j], decay = 1 / (1 + learning_rate * penalty);
      columns_[j] = {decay, -std::log1p(learning_rate * penalty), 0};
      for (size_t k = 0; k < design_.output_count(); ++k) {
        const size_t index = design_.get_index(k, j);
        increments_[index] = -learning_rate * decay * (gradient[index] - penalty * snapshot[index]);
      }
    }
  }

  void apply_pending_steps(size_t j, size_t step, Vector point) {
    ColumnState& column = columns_[j];
    const size_t pending_steps = step - std::exchange(column.step, step);
    if (pending_steps == 0) return;
    double decay = column.decay, increment_factor = double(pending_steps);
    if (pending_steps > 1 && decay < 1) {
      const double decay_minus_one = std::expm1(double(pending_steps) * column.log_decay);
      increment_factor = decay_minus_one / std::expm1(column.log_decay);
      decay = 1 + decay_minus_one;
    }
    for (size_t k = 0; k < design_.output_count(); ++k) {
      const size_t index = design_.get_index(k, j);
      point[index] = decay * point[index] + increment_factor * increments_[index];
    }
  }

 private:
  struct ColumnState {
    double decay, log_decay;
    size_t step;
  };
  const DesignMatrix& design_;
  Array<double> increments_;
  std::vector<ColumnState> columns_;
};

// Returns the number of steps.
size_t run_svrg_epoch(const LinearObjective& objective, std::span<const Index> order,
                      size_t batch_size, double learning_rate, ConstVector gradient, Vector point) {
  const DesignMatrix& design = objective.problem.design;
  LazyUpdate lazy_update(objective.problem, point, gradient, learning_rate);
  const double factor = -learning_rate * double(order.size()) / double(batch_size);
  size_t step = 0;
  const auto prepare = [&](std::span<const Index> rows) {
    ++step;
    for (const Index row : design.is_sparse() ? rows : rows.first(1)) {
      design.for_each_column(row,
                             [&](size_t j) { lazy_update.apply_pending_steps(j, step, point); });
    }
  };
  const auto compute_updates = [&](RowBatch& batch) {
    objective.differentiate_loss(batch);
    for (size_t i = 0; i < batch.row_indices().size(); ++i) {
      const double* const snapshot_derivatives = objective.get_derivatives(batch.row_indices()[i]);
      for (size_t k = 0; k < design.output_count(); ++k) {
        batch.values[k][i] = factor * (batch.values[k][i] - snapshot_derivatives[k]);
      }
    }
    return true;
  };
  // The correction of the first batch is zero, so a full-batch epoch is only the lazy update.
  run_epoch(objective.problem.context, design, order.subspan(batch_size), batch_size, point,
            prepare, compute_updates);
  for (size_t j = 0; j < design.column_count(); ++j)
    lazy_update.apply_pending_steps(j, step + 1, point);
  return step + 1;
}

}  // namespace

optimize::Minimum run_svrg(LinearObjective& objective, Vector point,
                           const optimize::StoppingCriteria& stopping, const SvrgOptions& options) {
  Context& context = objective.problem.context;
  const size_t parameter_count = point.size();
  Array<Index> order = make_copy(objective.row_indices());
  const size_t batch_size = std::min(options.batch_size, order.size());
  Array<double> gradient(parameter_count), trial(parameter_count), trial_gradient(parameter_count);
  std::vector<double> objective_values{objective.evaluate(point, gradient)};
  // The squared norm of a standardized row is approximately the number of columns.
  double learning_rate = options.learning_rate > 0
                             ? options.learning_rate
                             : 0.5 / double(objective.problem.design.column_count());
  for (size_t epoch = 1, rejected_epochs = 0; epoch <= stopping.max_iterations; ++epoch) {
    context.progress.report("fitting", double(epoch - 1) / double(stopping.max_iterations));
    const double value = objective_values.back();
    Random random(options.seed, epoch);
    if (batch_size < order.size()) shuffle<Index>(order, random);
    std::ranges::copy(point, trial.begin());
    const size_t step_count =
        run_svrg_epoch(objective, order, batch_size, learning_rate, gradient, trial);
    const double trial_value = objective.evaluate(trial, trial_gradient);
    if (!(trial_value < value)) {
      if (trial_value - value <= 1e-15 * value) return {value, epoch, true};
      if (++rejected_epochs > 300) return {value, epoch, false};
      learning_rate /= trial_value < 2 * value ? 2 : 16;
      if (step_count > 1) objective.evaluate(point, gradient);  // restore the derivatives
      continue;
    }
    // The Barzilai-Borwein learning rate, divided by the number of steps (Tan et al. 2016).
    double squared_step_norm = 0, curvature = 0;
    for (size_t i = 0; i < parameter_count; ++i) {
      squared_step_norm += (trial[i] - point[i]) * (trial[i] - point[i]);
      curvature += (trial[i] - point[i]) * (trial_gradient[i] - gradient[i]);
    }
    if (options.learning_rate == 0 && curvature > 0) {
      const double secant_rate = squared_step_norm / curvature / double(step_count);
      learning_rate = step_count == 1
                          ? secant_rate
                          : std::clamp(secant_rate, learning_rate / 2, learning_rate * 1.5);
    }
    rejected_epochs = 0;
    std::ranges::copy(trial, point.begin());
    std::swap(gradient, trial_gradient);
    objective_values.push_back(trial_value);
    // The decrease per epoch is noisy and diminishing, so test it over the last quarter of the
    // epochs.
    const size_t window = 3 + objective_values.size() / 4;
    if (objective_values.size() > window &&
        objective_values[objective_values.size() - 1 - window] - trial_value <=
            stopping.compute_min_decrease(trial_value, objective_values[0])) {
      return {trial_value, epoch, true};
    }
  }
  return {objective_values.back(), stopping.max_iterations, false};
}

optimize::Minimum train_perceptron(Context& context, const DesignMatrix& design,
                                   TrainingTargets training, const double* rest_weights,
                                   Vector point, const PerceptronOptions& options) {
  struct OutputState {
    double loss = 0, best_loss = INFINITY;
    size_t epochs_without_progress = 0;
  };
  std::vector<OutputState> outputs(design.output_count());
  const auto has_converged = [&](const OutputState& output) {
    return output.epochs_without_progress >= options.max_epochs_without_progress;
  };
  const auto compute_updates = [&](RowBatch& batch) {
    const Index row = batch.row_indices()[0];
    const size_t positive_output = size_t(training.targets[row]) - (outputs.size() == 1);
    bool has_update = false;
    for (size_t k = 0; k < outputs.size(); ++k) {
      const double sign = k == positive_output ? 1 : -1,
                   margin = sign * std::exchange(batch.values[k][0], 0);
      if (margin > 0 || has_converged(outputs[k])) continue;
      outputs[k].loss -= margin;
      batch.values[k][0] = options.learning_rate * sign *
                           (k == positive_output ? training.weights : rest_weights)[row];
      has_update = true;
    }
    return has_update;
  };
  Array<Index> order = make_identity_permutation(design.row_count());
  for (size_t epoch = 1; epoch <= options.max_epochs; ++epoch) {
    context.progress.report("fitting", double(epoch - 1) / double(options.max_epochs));
    Random random(options.seed, epoch);
    if (options.shuffle) shuffle<Index>(order, random);
    run_epoch(context, design, order, 1, point, [](auto) {}, compute_updates);
    for (OutputState& output : outputs) {
      const double loss = std::exchange(output.loss, 0) / double(order.size());
      if (!has_converged(output))
        output.epochs_without_progress =
            loss > output.best_loss - options.tolerance ? output.epochs_without_progress + 1 : 0;
      output.best_loss = std::min(output.best_loss, loss);
    }
    if (std::ranges::all_of(outputs, has_converged)) return {0, epoch, true};
  }
  return {0, options.max_epochs, false};
}

}  // namespace nearfield::supervised
