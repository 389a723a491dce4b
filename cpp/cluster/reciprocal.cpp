#include "cluster/reciprocal.hpp"

namespace nearfield::cluster {

std::vector<Merge> merge_reciprocal_neighbors(Context& context, ClusterSet& clusters,
                                              size_t row_count) {
  constexpr size_t kMinBatchSize = 16, kMaxBatchSize = 256;
  std::vector<Merge> merges;
  std::vector<NearestCluster> nearest(row_count), results;
  // A cached nearest neighbor is valid until either cluster changes. Times are merge counts.
  std::vector<Offset> change_times(row_count, 0), search_times(row_count, -1);
  const auto is_cached = [&](Index cluster) {
    return search_times[cluster] >= change_times[cluster] &&
           search_times[cluster] >= change_times[nearest[cluster].cluster];
  };
  const auto cache_nearest = [&](Index cluster, NearestCluster other) {
    nearest[cluster] = other, search_times[cluster] = std::ssize(merges);
  };
  constexpr Offset kRemoved = std::numeric_limits<Offset>::max();

  std::vector<Index> active(row_count), queries;
  for (size_t cluster = 0; cluster < row_count; ++cluster) active[cluster] = Index(cluster);
  std::vector<std::pair<double, Index>> candidates;
  std::vector<bool> is_queued(row_count);
  for (queries = active; active.size() > 1;) {
    results.assign(queries.size(), {});
    clusters.find_nearest(queries, results);
    for (size_t i = 0; i < queries.size(); ++i)
      cache_nearest(queries[i], results[i]), is_queued[queries[i]] = false;

    for (const Index a : active) {
      const Index b = nearest[a].cluster;
      if (!is_cached(a) || !is_cached(b) || nearest[b].distance < nearest[a].distance) continue;
      const auto [target, source] = std::minmax(a, b);
      merges.push_back({target, source, nearest[a].distance});
      change_times[target] = std::ssize(merges), change_times[source] = kRemoved;
      if (const NearestCluster next = clusters.merge_clusters(target, source); next.cluster >= 0)
        cache_nearest(target, next);
      context.progress.report("linkage", double(merges.size()) / (row_count - 1));
    }
    std::erase_if(active, [&](Index cluster) { return change_times[cluster] == kRemoved; });

    // Search the chain ends first. If there are few, start new chains from the clusters with the
    // smallest cached distances.
    queries.clear();
    for (const bool extends_chains : {true, false}) {
      const size_t limit = extends_chains ? kMaxBatchSize : kMinBatchSize + active.size() / 256;
      candidates.clear();
      for (size_t i = 0; queries.size() < limit && i < active.size(); ++i) {
        const Index cluster = active[i], next = extends_chains && is_cached(cluster)
                                                    ? nearest[cluster].cluster
                                                    : cluster;
        if ((next != cluster) == extends_chains && !is_cached(next))
          candidates.push_back({nearest[cluster].distance, next});
      }
      const auto last = candidates.begin() + std::min(limit, candidates.size());
      std::partial_sort(candidates.begin(), last, candidates.end());
      for (auto candidate = candidates.begin(); candidate < last; ++candidate) {
        if (!is_queued[candidate->second])
          is_queued[candidate->second] = true, queries.push_back(candidate->second);
      }
    }
  }
  sort_by_height(merges);
  return merges;
}

}  // namespace nearfield::cluster
