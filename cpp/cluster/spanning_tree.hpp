// The exact minimum spanning tree of points, by Borůvka's algorithm on the neighbor search kernel.
#pragma once

#include "base/parallel.hpp"
#include "neighbors/points.hpp"

namespace nearfield::cluster {

// Returns one row (point, point) per edge. Requires at least 2 points.
Matrix<Index> build_spanning_tree(Context& context, const neighbors::Input& input,
                                  neighbors::Metric metric);

}  // namespace nearfield::cluster
