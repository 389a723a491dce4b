// The symmetric joint distribution P over pairs, in the memory layout that the optimizers use.
#pragma once

#include "manifold/pair_probabilities.hpp"

namespace nearfield::manifold {

struct JointProbabilities {
  Array<Index> order;   // vertex i of `edges` is row order[i] of the input
  Sparse edges;         // symmetric, and padded as by SparseBuilder
  double entropy;       // of P before edge sampling, in nats
  double total_weight;  // the sum of the directed weights
};

// Stores each pair in the rows of both its vertices. Vertex i of the result is vertex
// vertex_order[i] of `pairs`.
JointProbabilities expand_pairs(Context& context, const PairProbabilities& pairs,
                                std::span<const Index> vertex_order);

// Keeps the vertex order of `pairs`.
JointProbabilities expand_pairs(Context& context, const PairProbabilities& pairs);

}  // namespace nearfield::manifold
