// The terms of t-SNE's objective and gradient that are sums over all pairs of points.
#pragma once

#include <optional>

#include "base/dispatch.hpp"
#include "manifold/barnes_hut_tree.hpp"

namespace nearfield::manifold {

// The number of points that share one tree traversal and one list of sources.
inline constexpr size_t kGroupSize = 2 * kLanes;

// Per-thread buffers with capacity for a whole level. Only the pages in use are touched.
struct TraversalScratch {
  explicit TraversalScratch(size_t point_count);

  std::array<Array<float>, 3> center;
  Array<float> mass;
  Array<Index> opened_cells, next_opened_cells;
};

struct RepulsionSums {
  double normalizer = 0;    // the points' contribution to Z
  size_t source_count = 0;  // summed over the groups; measures the traversal cost

  void operator+=(RepulsionSums other) {
    normalizer += other.normalizer, source_count += other.source_count;
  }
};

// Computes the forces on the points [begin, end) in tree order, and writes each to the point's row
// of `forces`. If `use_tree` is false, every point is a source. `begin` must be a multiple of
// kGroupSize.
extern const Kernel<RepulsionSums(const BarnesHutTree& tree, bool use_tree, size_t begin,
                                  size_t end, TraversalScratch& scratch, MatrixView<float> forces)>
    compute_group_repulsion;

class Repulsion {
 public:
  // If `angle` is nullopt, all pairs are summed exactly.
  Repulsion(Context& context, size_t point_count, size_t stride, std::optional<float> angle);

  // Sets forces[i] = sum over j of (y_i - y_j) / (1 + d_ij^2)^2, and returns Z, the sum of
  // 1 / (1 + d^2) over all pairs of distinct points.
  double operator()(MatrixView<const float> layout, MatrixView<float> forces);

 private:
  Context& context_;
  std::optional<float> angle_;
  BarnesHutTree tree_;
  PerWorker<TraversalScratch> scratch_;
  // In sources per group: the minimum cost of an iteration since the last sort (0 before the first
  // sort), and the accumulated cost above that minimum that sorts have not yet offset.
  double min_source_count_ = 0, excess_source_count_ = 0;
};

}  // namespace nearfield::manifold
