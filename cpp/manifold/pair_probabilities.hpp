// The symmetric joint distribution P over pairs, with each pair stored once.
//
// It is much smaller than both the directed weights and the symmetric graph that the optimizers
// read, so a caller that frees the weights before it builds that graph never holds both.
#pragma once

#include "structures/counting_sort.hpp"

namespace nearfield::manifold {

struct PairProbabilities {
  Array<Index> order;  // vertex i is row order[i] of the input
  Array<structures::Edge> edges;
  Array<Offset> begins, ends;  // each vertex's range of `edges`; the ranges are in any order
  double entropy = 0;          // of P before edge sampling, in nats
  double total_weight = 0;     // the sum of the directed weights

  size_t vertex_count() const { return order.size(); }

  // Returns the pairs of `vertex` with vertices of higher index.
  std::span<const structures::Edge> get_edges(size_t vertex) const {
    return {edges.data() + begins[vertex], edges.data() + ends[vertex]};
  }
};

struct EdgeSampling {
  // A pair whose two directed weights sum to w < min_weight is retained with probability w /
  // min_weight, and then has weight `min_weight`, so the expected forces are unchanged. A larger
  // value is faster and adds variance; 0 is exact.
  float min_weight = 0;
  std::uint64_t seed = 0;
};

// Returns P = (W + W') / sum(W + W'), for non-negative directed weights W without self-loops.
PairProbabilities compute_pair_probabilities(Context& context, SparseView weights,
                                             const EdgeSampling& edge_sampling);

}  // namespace nearfield::manifold
