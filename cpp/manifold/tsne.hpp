// t-SNE's gradient descent (van der Maaten and Hinton 2008; van der Maaten 2014).
#pragma once

#include <optional>

#include "base/parallel.hpp"
#include "manifold/joint_probabilities.hpp"

namespace nearfield::manifold {

struct TsneOptions {
  size_t iterations = 500;  // higher lowers the divergence, with diminishing returns
  float early_exaggeration = 12;
  std::optional<float> learning_rate;  // nullopt: point count / (12 * exaggeration)
  std::optional<float> angle = 0.7f;   // higher is faster but less accurate; nullopt is exact
  size_t max_iterations_without_progress = 300;  // since the last decrease of the divergence
  double min_gradient_norm = 1e-7;
};

struct TsneResult {
  Matrix<float> embedding;
  double divergence;
  size_t iterations;
};

// `init` must have 1 to 3 columns. `weights` are the directed affinities from which `pairs` was
// computed. Without them, the final divergence is estimated from the sampled pairs.
TsneResult run_tsne(Context& context, const PairProbabilities& pairs,
                    std::optional<SparseView> weights, MatrixView<const float> init,
                    const TsneOptions& options);

// Returns the divergence at `embedding`, and its gradient in the result's `embedding` field, as
// run_tsne() computes them.
TsneResult compute_tsne_gradient(Context& context, SparseView weights,
                                 MatrixView<const float> embedding, std::optional<float> angle);

}  // namespace nearfield::manifold
