#include "structures/median_tree.hpp"

#include <algorithm>

namespace nearfield::structures {
namespace {

// Equivalent to std::nth_element for distinct items, with a branchless partition.
void partition_at_boundary(ProjectedPoint* first, ProjectedPoint* boundary, ProjectedPoint* last) {
  for (int remaining_iterations = 64; first < boundary && boundary < last; --remaining_iterations) {
    if (remaining_iterations == 0) return std::nth_element(first, boundary, last);
    ProjectedPoint* const back = last - 1;
    if (back == first + 1) {
      const ProjectedPoint low = std::min(*first, *back);
      *back = std::max(*first, *back);
      *first = low;
      return;
    }
    ProjectedPoint* const middle = first + (last - first) / 2;
    const ProjectedPoint low = std::min(*first, *middle), high = std::max(*first, *middle);
    const ProjectedPoint pivot = std::max(low, std::min(high, *back));
    *first = std::min(low, *back);
    *middle = std::max(high, *back);
    ProjectedPoint* partition_end = first;
    for (ProjectedPoint* cursor = first; cursor < back; ++cursor) {
      const ProjectedPoint item = *cursor;
      *cursor = *partition_end;
      *partition_end = item;
      partition_end += item < pivot;
    }
    *back = *partition_end;
    *partition_end = pivot;
    if (partition_end < boundary) {
      first = partition_end + 1;
    } else {
      last = partition_end;
    }
  }
}

// Splits the node that starts at `begin` and holds up to `capacity` points.
void split_node(std::span<ProjectedPoint> points, size_t begin, size_t capacity,
                const Projector& project) {
  const size_t point_count = std::min(capacity, points.size() - begin);
  if (point_count <= capacity / 2) return;
  ProjectedPoint* const first = points.data() + begin;
  project({first, point_count}, begin + capacity / 2);
  partition_at_boundary(first, first + capacity / 2, first + point_count);
}

}  // namespace

void build_median_tree(Context& context, std::span<Index> order, size_t leaf_size,
                       const Projector& project) {
  Array<ProjectedPoint> points(order.size());
  for (size_t i = 0; i < order.size(); ++i) points[i] = {0.0f, order[i]};

  // Split the top of the tree level by level. Below that, one thread completes each subtree while
  // the subtree is in its cache.
  constexpr size_t kSubtreeSize = 1024;
  size_t capacity = std::bit_ceil(order.size());
  for (; capacity > std::max(kSubtreeSize, leaf_size); capacity /= 2) {
    parallel_for(context, order.size(), capacity,
                 [&](Chunk node) { split_node(points, node.begin, capacity, project); });
  }
  parallel_for(context, order.size(), capacity, [&](Chunk subtree) {
    for (size_t node_capacity = capacity; node_capacity > leaf_size; node_capacity /= 2) {
      for (size_t begin = subtree.begin; begin < subtree.end; begin += node_capacity) {
        split_node(points, begin, node_capacity, project);
      }
    }
    for (size_t i = subtree.begin; i < subtree.end; ++i) order[i] = points[i].point();
  });
}

}  // namespace nearfield::structures
