// Nearest-center assignment, with bounds that skip most distance computations (Ding et al. 2015).
//
// The centers are partitioned into groups by proximity. Each row stores an upper bound on the
// distance to its assigned center and, per group, a lower bound on the distance to the other
// centers in that group.
#pragma once

#include "cluster/center_screen.hpp"
#include "cluster/rows.hpp"

namespace nearfield::cluster {

class Assignment {
 public:
  struct Move {
    Index row, previous_label;  // previous_label is -1 in the first update
  };

  // The caller assigns the labels of `excluded_rows`.
  Assignment(Context& context, const Rows& rows, MatrixView<const double> centers,
             std::span<const Index> excluded_rows = {});

  // Updates `labels` for `centers` and returns the changes in ascending row order. Ties resolve to
  // the lower center index.
  std::vector<Move> update(MatrixView<const double> centers);

  // Returns each row's squared distance to its assigned center, as of the last update().
  Array<double> compute_distances() const;

  Array<Index> labels;

 private:
  struct Scratch;
  void update_rows(Chunk chunk, Scratch& scratch, std::vector<Move>& moves);
  void scan_group(size_t group, size_t first_row, Scratch& scratch);
  void scan_block(size_t block, size_t first_row, Scratch& scratch) const;

  Context& context_;
  const Rows& rows_;
  size_t center_count_, blocks_per_group_, group_count_;
  Array<Index> slot_to_center_, center_to_slot_;  // the permutation by group, and its inverse
  std::unique_ptr<CenterBlocks> blocks_;
  std::unique_ptr<CenterScreen> screen_;  // may be null
  Matrix<double> previous_centers_;
  std::vector<float> drifts_, group_drifts_;
  Array<float> upper_bounds_;
  Matrix<float> lower_bounds_;
};

struct TwoSmallest {
  double first, second;
  size_t lane;  // the lowest lane whose score equals `first`
};

// For each row of kLanes scores, finds the two smallest among the first `lane_count`.
extern const Kernel<void(MatrixView<double> scores, size_t lane_count, TwoSmallest* out)>
    find_two_smallest;

}  // namespace nearfield::cluster
