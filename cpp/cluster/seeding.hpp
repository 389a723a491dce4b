// Initialization of the k-means centers.
#pragma once

#include "base/random.hpp"
#include "cluster/rows.hpp"

namespace nearfield::cluster {

enum class Seeding {
  plus_plus,  // greedy k-means++: sampling by squared distance (Arthur and Vassilvitskii 2007)
  random,     // sampling by weight, among rows that are not already centers
  farthest,   // farthest-first traversal (Gonzalez 1985)
};

// Fills `centers` from index `initial_count` on with rows of the data. At least one weight must be
// positive.
void initialize_centers(Context& context, const Rows& rows, std::span<const double> weights,
                        Seeding seeding, MatrixView<double> centers, size_t initial_count,
                        Random random);

}  // namespace nearfield::cluster
