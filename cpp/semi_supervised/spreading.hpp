// Label spreading (Zhou et al. 2004), solved by conjugate gradients instead of power iteration.
#pragma once

#include "base/parallel.hpp"

namespace nearfield::semi_supervised {

struct SpreadingResult {
  Matrix<float> scores;
  size_t iteration_count;
};

// Solves (I - alpha * transitions) scores = seeds, for symmetric `transitions` with eigenvalues in
// [-1, 1], until each column's relative residual is at most `tolerance`. The column count must be a
// multiple of kLanes.
SpreadingResult spread_labels(Context& context, SparseView transitions,
                              MatrixView<const float> seeds, float alpha, size_t max_iterations,
                              double tolerance);

}  // namespace nearfield::semi_supervised
