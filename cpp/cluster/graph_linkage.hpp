// Agglomerative clustering that merges only clusters connected by an edge.
#pragma once

#include "base/parallel.hpp"
#include "cluster/merges.hpp"

namespace nearfield::cluster {

// `graph` is symmetric and connected, has no self-loops, and stores edge lengths. Single, complete
// and average linkage use the minimum, maximum and mean length of the edges between two clusters.
// The other linkages use the distance between the cluster `means`, which the caller initializes to
// the rows.
//
// With `counts_missing_edges`, for the average and complete linkages, lengths are at most 1 and a
// pair of rows without an edge is at distance 2. Edges of length 2 or more only connect components,
// and merge last. If a pair is missing, the complete linkage is 1 plus the fraction of missing
// pairs.
std::vector<Merge> compute_graph_linkage(Context& context, SparseView graph, Linkage linkage,
                                         MatrixView<double> means, bool counts_missing_edges);

}  // namespace nearfield::cluster
