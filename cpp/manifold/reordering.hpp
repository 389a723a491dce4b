// After clusters have formed, a point's graph neighbors are near it in the layout. Sorting the
// points by position makes them near in memory too, which avoids most cache misses on large inputs.
#pragma once

#include "manifold/joint_probabilities.hpp"

namespace nearfield::manifold {

inline constexpr size_t kMinPointsToReorder = 30'000;

// Permutes the vertices of `joint`, which must equal expand_pairs(pairs), and returns the
// permutation: new vertex i is old vertex result[i].
Array<Index> reorder_by_position(Context& context, const PairProbabilities& pairs,
                                 JointProbabilities& joint, MatrixView<const float> layout);

}  // namespace nearfield::manifold
