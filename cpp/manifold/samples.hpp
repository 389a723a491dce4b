// LargeVis's edge samples and negative samples, precomputed and stored with one vertex per lane.
#pragma once

#include "base/parallel.hpp"
#include "structures/alias_sampler.hpp"

namespace nearfield::manifold {

// For each vertex, kSlotCount neighbors sampled in proportion to their edge weights.
class EdgeSamples {
 public:
  static constexpr size_t kSlotCount = 64;

  explicit EdgeSamples(size_t vertex_count)
      : table_(ceil_div(vertex_count, kLanes), kSlotCount * kLanes) {}

  // An isolated vertex samples itself.
  void draw(Context& context, SparseView edges, std::uint64_t seed);

  // Returns one neighbor for each of the kLanes vertices of `block`.
  const Index* get_neighbors(size_t block, size_t step) const {
    return table_[block] + step % kSlotCount * kLanes;
  }

 private:
  Matrix<Index> table_;
};

// A pool of vertices sampled in proportion to degree^0.75. Each vector of the pool provides one
// negative sample per lane.
//
// The objective repels i from n with weight d_i q_n + d_n q_i, for degrees d and sampling
// probabilities q. The first term corresponds to i sampling n. The second corresponds to n sampling
// i, and equals the first times u_n / u_i, for the importance weights u = d / q. So the update of i
// can include both terms.
class NegativeSamples {
 public:
  static constexpr size_t kPoolSize = 2048;

  // Padded so that the rows map to different cache sets.
  static constexpr size_t kPoolStride = kPoolSize + kLanes;

  NegativeSamples(Context& context, SparseView edges, size_t stride);

  void draw(MatrixView<const float> layout, Random& random);

  // One row per axis, followed by a row of importance weights.
  MatrixView<const float> pool() const { return pool_; }

  // The importance weight u of each vertex, padded to a multiple of kLanes.
  const float* importance_weights() const { return importance_weights_.data(); }

 private:
  Array<float> importance_weights_;
  structures::AliasSampler sampler_;
  Matrix<float> pool_;
};

}  // namespace nearfield::manifold
