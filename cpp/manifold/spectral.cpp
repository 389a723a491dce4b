#include "manifold/spectral.hpp"

#include <cmath>
#include <numeric>

#include "linalg/graph_spectrum.hpp"
#include "manifold/layout.hpp"

namespace nearfield::manifold {
namespace {

// Replaces P with D^-1/2 P D^-1/2 in place, and returns D^-1/2. Each degree is regularized by 2% of
// the mean degree; otherwise the leading eigenvectors of a network localize on weakly attached
// subtrees.
Array<float> normalize_adjacency(Context& context, Sparse& matrix) {
  const SparseView edges = matrix.view();
  Array<float> factors(edges.rows());
  const double regularization = 0.02 / static_cast<double>(edges.rows());
  const size_t grain = edges.compute_row_grain(1 << 16);
  parallel_for(context, edges.rows(), grain, [&](Chunk chunk) {
    for (size_t row = chunk.begin; row < chunk.end; ++row) {
      const float* const values = edges.values + edges.offsets[row];
      const double degree = std::accumulate(values, values + edges.length(row), regularization);
      factors[row] = static_cast<float>(1 / std::sqrt(degree));
    }
  });
  parallel_for(context, edges.rows(), grain, [&](Chunk chunk) {
    for (size_t row = chunk.begin; row < chunk.end; ++row) {
      for (Offset offset = edges.offsets[row]; offset < edges.offsets[row + 1]; ++offset) {
        matrix.values[offset] *= factors[row] * factors[edges.indices[offset]];
      }
    }
  });
  return factors;
}

}  // namespace

Matrix<float> compute_spectral_layout(Context& context, SparseView weights, size_t dimensions,
                                      std::uint64_t seed) {
  JointProbabilities joint =
      expand_pairs(context, compute_pair_probabilities(context, weights, {}));
  const Array<float> factors = normalize_adjacency(context, joint.edges);
  const size_t vertex_count = weights.rows();
  const Matrix<float> eigenvectors =
      linalg::compute_graph_eigenvectors(context, joint.edges.view(), {}, Random(seed));

  Matrix<float> layout(vertex_count, dimensions);
  for (size_t row = 0; row < vertex_count; ++row) {
    for (size_t axis = 0; axis < dimensions; ++axis) {
      layout[row][axis] = eigenvectors[row][axis + 1] * factors[row];
    }
  }
  return unpack_layout(layout, joint.order, dimensions);
}

}  // namespace nearfield::manifold
