// Estimates the recall of an approximate search from a sample.
#pragma once

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "neighbors/space.hpp"

namespace nearfield::neighbors {

struct Recall {
  double mean;
  double standard_error;
};

// The exact neighbors of a sample of points. The sample size grows with `target_recall`.
class RecallSample {
 public:
  // The exact lists have k + extra_count entries.
  RecallSample(Context& context, const Space& space, size_t k, double target_recall, Random random,
               size_t extra_count = 0, size_t min_size = 256);

  std::span<const Index> points() const { return points_; }
  const NeighborLists& exact_lists() const { return exact_lists_; }

  // List list_indices[i] belongs to points()[i]. A neighbor is a hit if its score is at most the
  // exact k-th score, so ties do not lower the recall.
  Recall compute_recall(const NeighborLists& lists, std::span<const Index> list_indices) const;

 private:
  size_t k_;
  Array<Index> points_;
  NeighborLists exact_lists_;
};

}  // namespace nearfield::neighbors
