// Agglomerative clustering by merging reciprocal nearest neighbors.
//
// Requires a reducible linkage: a merged cluster is never nearer to a third cluster than both of
// its children were. The merge order is then irrelevant, so many nearest-neighbor chains (Murtagh
// 1983) advance concurrently and their searches are batched.
#pragma once

#include <limits>

#include "base/parallel.hpp"
#include "cluster/merges.hpp"

namespace nearfield::cluster {

// A cluster's index is the index of one of its rows.
struct NearestCluster {
  double distance = std::numeric_limits<double>::infinity();
  Index cluster = -1;

  // Ties prefer the index with the longest common bit prefix, so duplicate rows merge in pairs.
  void update(Index query, double other_distance, Index other) {
    if (other_distance < distance ||
        (other_distance == distance &&
         std::uint32_t(query ^ other) < std::uint32_t(query ^ cluster))) {
      *this = {other_distance, other};
    }
  }
};

class ClusterSet {
 public:
  virtual ~ClusterSet() = default;
  virtual void find_nearest(std::span<const Index> queries, std::span<NearestCluster> results) = 0;
  // Merges `source` into `target`, the lower index. Returns the merged cluster's nearest neighbor
  // if that is a by-product of the merge.
  virtual NearestCluster merge_clusters(Index target, Index source) = 0;
};

// Returns the merges in ascending order of height.
std::vector<Merge> merge_reciprocal_neighbors(Context& context, ClusterSet& clusters,
                                              size_t row_count);

}  // namespace nearfield::cluster
