// The three steps of a pass of the Leiden algorithm. `order` is a permutation of the vertices, and
// labels are below the vertex count.
#pragma once

#include "cluster/leiden/partition.hpp"

namespace nearfield::cluster {

// Moves vertices to the neighboring or empty community of the largest gain, in a few sweeps.
void move_vertices(Context& context, const ModularityGraph& graph, std::span<const Index> order,
                   std::span<Index> communities);

// Returns the labels of connected subsets of the communities, which are numbered from 0 without
// gaps. If every subset is a single vertex, no two vertices of a community gain by merging.
Array<Index> refine_communities(Context& context, const ModularityGraph& graph,
                                std::span<const Index> order, std::span<const Index> communities,
                                size_t community_count);

// Returns the graph with one vertex per label. Its self-loops hold the weight inside each label.
Sparse aggregate_graph(Context& context, SparseView graph, std::span<const Index> labels,
                       size_t label_count);

}  // namespace nearfield::cluster
