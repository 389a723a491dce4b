// Spectral initialization, which requires only the graph: its Laplacian eigenmap.
#pragma once

#include "base/parallel.hpp"
#include "manifold/joint_probabilities.hpp"

namespace nearfield::manifold {

// Returns the first `dimensions` non-constant Laplacian eigenvectors of the connected graph with
// the directed `weights`.
Matrix<float> compute_spectral_layout(Context& context, SparseView weights, size_t dimensions,
                                      std::uint64_t seed);

}  // namespace nearfield::manifold
