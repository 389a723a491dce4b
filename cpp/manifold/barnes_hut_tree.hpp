// The Barnes-Hut tree of a layout.
//
// Points are sorted into the order of a k-d tree with median splits, and cell c of level l contains
// the 4^l points from index c * 4^l. Bounding boxes are refitted at every iteration, so the tree is
// always valid. A stale order only slows the traversal, so one sort is amortized over many
// iterations.
#pragma once

#include <array>
#include <vector>

#include "base/parallel.hpp"

namespace nearfield::manifold {

inline constexpr size_t kBranching = 4;

// A structure of arrays, so that one load fetches a field for all children of a cell. Each array is
// padded with at least kBranching cells of zero mass.
struct TreeLevel {
  size_t cell_count;
  std::array<Array<float>, 3> center, lower, upper;  // lower and upper are empty at level 0
  Array<float> mass;
  Array<float> squared_opening_radius;  // the cell is opened below this squared distance
};

class BarnesHutTree {
 public:
  BarnesHutTree(size_t point_count, size_t axis_count);

  void sort(Context& context, MatrixView<const float> layout);

  // Updates the cells. A cell approximates its points where its longest side is less than `angle`
  // times its distance.
  void refit(Context& context, MatrixView<const float> layout, float angle);

  size_t axis_count() const { return axis_count_; }
  std::span<const Index> order() const { return order_; }
  std::span<const TreeLevel> levels() const { return levels_; }  // the last has one sibling group

 private:
  size_t axis_count_;
  Array<Index> order_;
  std::vector<TreeLevel> levels_;
};

}  // namespace nearfield::manifold
