// Cuts of a symmetric graph with positive weights and no self-loops.
#pragma once

#include "base/parallel.hpp"
#include "linalg/sparse_rows.hpp"

namespace nearfield::cluster {

// Each objective is the sum over clusters of the boundary edge weight, divided by the cluster's:
enum class Cut {
  ratio,       // vertex count
  normalized,  // volume (sum of degrees)
  min_max,     // internal edge weight, counted at both endpoints
};

// Greedily moves single vertices while the cut value decreases. No cluster becomes empty.
void refine_cut(Context& context, SparseView graph, Cut cut, size_t cluster_count,
                std::span<Index> labels);

// Returns each vertex's side in a minimum-weight cut. Requires at least 2 vertices.
Array<bool> find_minimum_cut(Context& context, const linalg::SparseInput& graph);

}  // namespace nearfield::cluster
