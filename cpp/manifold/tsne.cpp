#include "manifold/tsne.hpp"

#include <cmath>
#include <limits>

#include "manifold/gradient_descent.hpp"
#include "manifold/layout.hpp"
#include "manifold/objective.hpp"
#include "manifold/reordering.hpp"

namespace nearfield::manifold {
namespace {

constexpr size_t kCheckInterval = 50;

// The exaggeration is constant for 1/20 of the iterations and then decays geometrically. A longer
// constant phase loses the global structure of the initialization. An abrupt drop fragments the
// clusters, whose local structure then takes hundreds of iterations to recover.
class Schedule {
 public:
  Schedule(const TsneOptions& options, size_t point_count)
      : options_(options),
        point_count_(static_cast<float>(point_count)),
        constant_iterations_(std::min<size_t>(250, options.iterations / 20)),
        decay_iterations_(3 * constant_iterations_) {}

  bool is_early(size_t iteration) const { return iteration < early_iterations(); }

  size_t early_iterations() const { return constant_iterations_ + decay_iterations_; }

  float get_exaggeration(size_t iteration) const {
    if (!is_early(iteration)) return 1;
    if (iteration < constant_iterations_) return options_.early_exaggeration;
    const float decay_fraction = static_cast<float>(iteration - constant_iterations_) /
                                 static_cast<float>(decay_iterations_);
    return std::pow(options_.early_exaggeration, 1 - decay_fraction);
  }

  StepParameters get_step(size_t iteration) const {
    return {.learning_rate =
                options_.learning_rate.value_or(point_count_ / (12 * get_exaggeration(iteration))),
            .momentum = is_early(iteration) ? 0.8f : 0.9f,
            .max_step = 5};
  }

 private:
  const TsneOptions& options_;
  float point_count_;
  size_t constant_iterations_, decay_iterations_;
};

// scikit-learn's two early stopping criteria.
class EarlyStopping {
 public:
  explicit EarlyStopping(const TsneOptions& options) : options_(options) {}

  bool should_stop(size_t iteration, double divergence, double gradient_norm) {
    if (divergence < min_divergence_) min_divergence_ = divergence, best_iteration_ = iteration;
    return iteration - best_iteration_ > options_.max_iterations_without_progress ||
           gradient_norm <= options_.min_gradient_norm;
  }

 private:
  const TsneOptions& options_;
  double min_divergence_ = std::numeric_limits<double>::infinity();
  size_t best_iteration_ = 0;
};

}  // namespace

TsneResult run_tsne(Context& context, const PairProbabilities& pairs,
                    std::optional<SparseView> weights, MatrixView<const float> init,
                    const TsneOptions& options) {
  context.progress.report(kLayoutStage, 0);
  JointProbabilities joint = expand_pairs(context, pairs);
  GradientDescent descent(pack_layout(init, joint.order));
  const size_t stride = descent.layout().columns;
  std::optional<Objective> objective(std::in_place, context, joint, stride, options.angle);
  const Schedule schedule(options, init.rows);
  EarlyStopping early_stopping(options);

  size_t iteration = 0;
  for (bool is_stopped = false; iteration < options.iterations && !is_stopped; ++iteration) {
    context.progress.report(kLayoutStage, static_cast<double>(iteration) / options.iterations);
    if (iteration == schedule.early_iterations() && init.rows >= kMinPointsToReorder) {
      descent.permute_points(reorder_by_position(context, pairs, joint, descent.layout()));
      objective.emplace(context, joint, stride, options.angle);
    }
    const StepParameters step = schedule.get_step(iteration);
    const double squared_norm =
        objective->compute_gradient(descent.layout(), schedule.get_exaggeration(iteration),
                                    [&](Chunk chunk, MatrixView<const float> chunk_gradient) {
                                      return descent.update_rows(chunk.begin, chunk_gradient, step);
                                    });
    if (!schedule.is_early(iteration) && (iteration + 1) % kCheckInterval == 0) {
      is_stopped = early_stopping.should_stop(
          iteration, objective->estimate_divergence(descent.layout()), std::sqrt(squared_norm));
    }
    descent.swap_buffers();
  }
  TsneResult result{unpack_layout(descent.layout(), joint.order, init.columns),
                    objective->compute_divergence(descent.layout(), weights), iteration};
  context.progress.report(kLayoutStage, 1);
  return result;
}

TsneResult compute_tsne_gradient(Context& context, SparseView weights,
                                 MatrixView<const float> embedding, std::optional<float> angle) {
  const JointProbabilities joint =
      expand_pairs(context, compute_pair_probabilities(context, weights, {}));
  const Matrix<float> layout = pack_layout(embedding, joint.order);
  Matrix<float> gradient(layout.rows, layout.columns);
  Objective objective(context, joint, layout.columns, angle);
  objective.compute_gradient(layout, 1, [&](Chunk chunk, MatrixView<const float> chunk_gradient) {
    std::copy_n(chunk_gradient.data, chunk_gradient.rows * chunk_gradient.columns,
                gradient[chunk.begin]);
    return 0.0;
  });
  return {unpack_layout(gradient, joint.order, embedding.columns),
          objective.compute_divergence(layout, weights), 0};
}

}  // namespace nearfield::manifold
