// The leading eigenvectors of a normalized adjacency matrix, which vary least along the graph's
// edges.
#pragma once

#include "base/parallel.hpp"
#include "base/random.hpp"

namespace nearfield::linalg {

// The defaults compute an approximation in a fixed number of iterations.
struct SpectrumOptions {
  size_t columns = kLanes;     // a multiple of kLanes; extra columns speed up convergence
  size_t requested_count = 0;  // if positive, stop when this many eigenvalues have converged
  size_t max_iterations = 6;
  // Graphs of large diameter have eigenvalues very close to 1, and need higher values of both.
  double max_degree = 24, max_cutoff = 0.999;
};

// `adjacency` must be symmetric, with eigenvalues in [-1, 1]. The result has the format of
// compute_leading_eigenvectors.
Matrix<float> compute_graph_eigenvectors(Context& context, SparseView adjacency,
                                         const SpectrumOptions& options, Random random);

}  // namespace nearfield::linalg
