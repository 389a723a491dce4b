// Label constraints and pairwise constraints for the k-means loop.
#pragma once

#include "cluster/kmeans.hpp"

namespace nearfield::semi_supervised {

// All arguments must outlive the results.

// Constrains rows[i] to cluster labels[i].
cluster::Constraints make_label_constraints(std::span<const Index> rows,
                                            std::span<const Index> labels);

struct PairwiseLinks {
  std::span<const Index> rows, groups;  // the rows of a group must have the same label
  SparseView conflicts;                 // edges between groups that must have different labels
  size_t max_backtracks;                // see color_graph()
};

cluster::Constraints make_pairwise_constraints(Context& context, const cluster::Rows& rows,
                                               std::span<const double> weights,
                                               const PairwiseLinks& links);

}  // namespace nearfield::semi_supervised
