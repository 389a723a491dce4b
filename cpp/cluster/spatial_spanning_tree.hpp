// The exact Euclidean minimum spanning tree of low-dimensional points, in float64.
//
// Borůvka's algorithm on a k-d tree (March, Ram and Gray 2010). The points of a leaf search
// together, one per SIMD lane, each bounded by the shortest known edge of its component.
#pragma once

#include "base/dispatch.hpp"
#include "base/parallel.hpp"

namespace nearfield::cluster {

inline constexpr size_t kMaxSpatialDimensions = 5;

struct SpanningTree {
  Matrix<Index> endpoints;  // one row (point, point) per edge
  Array<double> lengths;
};

// Requires at least 2 rows, 1 to kMaxSpatialDimensions columns, and magnitudes below 1e100.
extern const Kernel<SpanningTree(Context& context, MatrixView<const double> rows)>
    build_spatial_spanning_tree;

}  // namespace nearfield::cluster
