// Optimal bins of values in input order: a V-optimal histogram.
//
// The cost lacks the Monge property, so every end of a bin is a candidate. Functional pruning
// (Rigaill 2015) discards an end once it is optimal for no mean; on noisy data, few ends remain.
#pragma once

#include <vector>

#include "base/parallel.hpp"

namespace nearfield::tables {

struct OrderedBins {
  std::vector<Index> cuts;  // the start index of each bin, followed by the value count
  // Empty unless keep_table is set. [b - 1][s] is the minimum error of the values from index s on
  // in b bins, or NaN if no complete partition contains that subproblem.
  Matrix<double> table;
};

// Requires at least `bin_count` values, all in [-1, 1], and a positive weight for each.
OrderedBins compute_ordered_bins(Context& context, std::span<const double> values,
                                 std::span<const double> weights, size_t bin_count,
                                 bool keep_table);

}  // namespace nearfield::tables
