// Single, complete and average linkage on a condensed distance matrix.
#pragma once

#include "base/parallel.hpp"
#include "cluster/merges.hpp"

namespace nearfield::cluster {

enum class PairDistance { euclidean, manhattan, half_squared };

// Returns SciPy's condensed distance matrix: the upper triangle in row-major order.
Array<double> compute_condensed_distances(Context& context, MatrixView<const double> rows,
                                          PairDistance distance_type);

// Overwrites `distances`, which must be finite.
std::vector<Merge> compute_pair_linkage(Context& context, std::span<double> distances,
                                        size_t row_count, Linkage linkage);

}  // namespace nearfield::cluster
