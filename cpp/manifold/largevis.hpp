// LargeVis's stochastic gradient ascent (Tang, Liu, Zhang and Mei 2016).
//
// In the paper, threads update both endpoints of a sampled edge, with data races. Here, in each
// round, every vertex takes the same number of steps against a snapshot of the layout, and updates
// only its own position. Its expected step is the paper's gradient divided by its degree, so the
// stationary points are the same.
#pragma once

#include "manifold/pair_probabilities.hpp"

namespace nearfield::manifold {

inline constexpr size_t kMaxDimensions = 16;

struct LargeVisOptions {
  size_t samples_per_row = 2000;  // higher improves convergence, at linear cost
  size_t negatives_per_edge = 5;  // negative samples per edge sample
  float gamma = 7;                // the weight of a negative sample
  float learning_rate = 1;        // the initial value; it decays linearly
  std::uint64_t seed = 0;
};

// `pairs` is freed as soon as it has been expanded.
Matrix<float> run_largevis(Context& context, PairProbabilities pairs, MatrixView<const float> init,
                           const LargeVisOptions& options);

}  // namespace nearfield::manifold
