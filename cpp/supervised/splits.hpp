// Node impurity, and the search for the best exact split.
#pragma once

#include "supervised/sorted_columns.hpp"

namespace nearfield::supervised {

enum class Criterion { gini, entropy, squared_error };

struct TreeTargets {
  Criterion criterion;
  const double* values;  // regression targets, or class indices
  const double* weights;
  size_t class_count;  // 1 for regression
};

struct NodeStatistics {
  Index row_count = 0;
  double weight = 0, impurity = 0;
  bool is_pure = true;
  std::vector<double> value;           // the weight of each class, or the mean target
  std::vector<Index> present_classes;  // the classes with nonzero weight
};

struct Split {
  double gain = -1;  // the decrease in weight * impurity; negative if there is no split
  ColumnSegment segment{};
  // The rows whose values are adjacent to the threshold; -1 denotes the value zero. If `upper_row`
  // is kMissingRank, all non-missing values go to the left child.
  Index lower_row = 0, upper_row = 0;
  Index max_left_rank = 0;
  bool missing_left = false;
};

class Splitter {
 public:
  Splitter(const TreeTargets& targets, size_t row_count, size_t min_leaf_rows,
           double min_leaf_weight);

  NodeStatistics compute_statistics(std::span<const Index> rows) const;

  // Gains that differ by less than this are tied. Ties go to the earlier column and then the lower
  // threshold, so the split does not depend on rounding errors.
  static double get_tie_tolerance(const NodeStatistics& node) {
    return 1e-11 * node.weight * node.impurity;
  }

  Split find_best_split(const NodeStatistics& node, std::span<const ColumnSegment> segments) const;

 private:
  template <class Accumulator>
  Split search_segments(const NodeStatistics& node, std::span<const ColumnSegment> segments,
                        Accumulator accumulator) const;

  TreeTargets targets_;
  Index min_leaf_rows_;
  double min_leaf_weight_;
  Array<Index> labels_;
  const double* weights_;              // null if every nonzero weight is 1
  std::vector<double> x_log_x_table_;  // indexed by integer x; only for unit weights
};

}  // namespace nearfield::supervised
