// Random-projection trees, whose leaf order places nearby points at nearby indices.
#pragma once

#include "base/dispatch.hpp"
#include "base/random.hpp"
#include "structures/median_tree.hpp"

namespace nearfield::neighbors {

struct TreeOptions {
  size_t leaf_size = kLanes;
  // Power iterations rotate each random direction toward the node's first principal axis. More
  // iterations give more compact leaves, but less diverse trees.
  size_t power_iterations = 2;
  // The number of random points that are appended unsorted. This shifts the medians. On collinear
  // data they would otherwise be equal in all trees, and no leaf would connect two leaves of
  // another tree.
  size_t unsorted_count = 0;
};

// Returns the rows of `sketch` in leaf order. sketch.columns must be a multiple of kLanes.
Array<Index> build_projection_tree(Context& context, MatrixView<const float> sketch,
                                   const TreeOptions& options, std::uint64_t seed);

// The maximum number of columns of a sketch.
inline constexpr size_t kSketchColumns = 32;

extern const Kernel<void(MatrixView<const float> sketch, std::span<structures::ProjectedPoint> node,
                         size_t power_iterations, Random random)>
    project_node;

}  // namespace nearfield::neighbors
