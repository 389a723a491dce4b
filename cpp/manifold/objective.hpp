// KL(P || Q) and its gradient, from the attraction and the repulsion.
#pragma once

#include "manifold/attraction.hpp"
#include "manifold/joint_probabilities.hpp"
#include "manifold/repulsion.hpp"

namespace nearfield::manifold {

class Objective {
 public:
  // `joint` must outlive this object. See Repulsion for `angle`.
  Objective(Context& context, const JointProbabilities& joint, size_t stride,
            std::optional<float> angle);

  // Computes the gradient with P multiplied by `exaggeration`, and calls consume(chunk, gradient)
  // on each chunk while it is still in the cache. Returns the sum of the values that `consume`
  // returns.
  template <class Consumer>
  double compute_gradient(MatrixView<const float> layout, float exaggeration,
                          const Consumer& consume) {
    normalizer_ = (*repulsion_)(layout, repulsive_forces_);
    const auto repulsion_scale = static_cast<float>(4 / normalizer_),
               attraction_scale = 4 * exaggeration;
    return parallel_sum(context_, layout.rows, grain_, [&](Chunk chunk) {
      const MatrixView<float> gradient =
          scratch_.get(chunk, grain_, layout.columns).view().slice(0, chunk.end - chunk.begin);
      compute_attraction(joint_.edges.view(), layout, chunk.begin, gradient);
      const float* const repulsive_forces = repulsive_forces_[chunk.begin];
      for (size_t i = 0; i < gradient.rows * gradient.columns; ++i) {
        gradient.data[i] =
            attraction_scale * gradient.data[i] - repulsion_scale * repulsive_forces[i];
      }
      return consume(chunk, MatrixView<const float>(gradient));
    });
  }

  // Estimates the divergence from the sampled edges. `layout` must be that of the last call to
  // compute_gradient().
  double estimate_divergence(MatrixView<const float> layout);

  // Computes the divergence with a smaller angle than the gradient uses: from all edges of P if
  // `weights`, from which P was computed, is given, and otherwise from the sampled edges. Later
  // gradients would use that angle too.
  double compute_divergence(MatrixView<const float> layout, std::optional<SparseView> weights);

 private:
  double sum_edge_costs(SparseView edges, MatrixView<const float> layout);

  Context& context_;
  const JointProbabilities& joint_;
  std::optional<float> angle_;
  size_t grain_;
  std::optional<Repulsion> repulsion_;
  Matrix<float> repulsive_forces_;
  PerWorker<Matrix<float>> scratch_;
  double normalizer_ = 1;
};

}  // namespace nearfield::manifold
