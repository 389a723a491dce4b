// The passes of BFR over a chunk: discarding, compressing and merging groups of rows.
#pragma once

#include "base/parallel.hpp"

namespace nearfield::cluster {

// A view of the sufficient statistics of one group of rows.
struct Group {
  double weight;  // a group of weight 0 is ignored
  const double* mean;
  const double* squares;  // sums of squared deviations from the mean; null means zeros
};

struct GroupStatistics {
  Array<double> weights;
  Matrix<double> means, squares;
};

// Returns one group per label in [0, label_count), including empty ones. Skips the label -1.
GroupStatistics merge_groups(Context& context, std::span<const Group> groups, size_t column_count,
                             std::span<const Index> labels, size_t label_count);

// Returns each group's nearest center, or -1 if the mean squared deviation of its rows from that
// center, in units of the center's `variances`, exceeds `max_deviation`.
Array<Index> find_close_centers(Context& context, std::span<const Group> groups,
                                MatrixView<const double> centers,
                                MatrixView<const double> variances, double max_deviation);

// Merges `groups`, whose weights must be positive, into at most `max_group_count` groups, some of
// which may be empty. It is a short k-means whose initialization tends to isolate outliers.
GroupStatistics compress_groups(Context& context, std::span<const Group> groups,
                                size_t column_count, size_t max_group_count, std::uint64_t seed);

}  // namespace nearfield::cluster
