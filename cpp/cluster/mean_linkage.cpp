#include "cluster/mean_linkage.hpp"

#include <cmath>

#include "cluster/reciprocal.hpp"
#include "linalg/distances.hpp"
#include "structures/min_heap.hpp"

namespace nearfield::cluster {
namespace {

// The cluster means, in creation order. Distances are squared and, for Ward linkage, divided by the
// mean of the inverse sizes. For centroid linkage, a cluster searches only older clusters.
class ClusterMeans final : public ClusterSet {
 public:
  ClusterMeans(Context& context, MatrixView<const double> rows, bool is_ward)
      : context_(context),
        is_ward_(is_ward),
        means_(make_copy(rows)),
        sizes_(rows.rows, 1),
        slots_(rows.rows),
        blocks_(rows.rows + rows.rows / 8 + kLanes, rows.columns),
        active_count_(rows.rows) {
    for (size_t row = 0; row < rows.rows; ++row) append_slot(Index(row));
  }

  void find_nearest(std::span<const Index> queries, std::span<NearestCluster> results) override {
    constexpr size_t kBatchSize = 64;
    if (slot_to_cluster_.size() > active_count_ + active_count_ / 8) compact_slots();
    for (size_t first = 0; first < queries.size(); first += kBatchSize) {
      const size_t batch_size = std::min(kBatchSize, queries.size() - first);
      search_batch(queries.subspan(first, batch_size), results.subspan(first, batch_size));
    }
  }

  NearestCluster merge_clusters(Index target, Index source) override {
    const double fraction = sizes_[source] / (sizes_[target] + sizes_[source]);
    for (size_t j = 0; j < means_.columns; ++j)
      means_[target][j] += fraction * (means_[source][j] - means_[target][j]);
    sizes_[target] += sizes_[source];
    for (const Index cluster : {target, source})
      slot_to_cluster_[slots_[cluster]] = -1, slot_weights_[slots_[cluster]] = kInactiveWeight;
    --active_count_;
    if (slot_to_cluster_.size() == blocks_.blocks() * kLanes) compact_slots();
    append_slot(target);
    return {};
  }

 private:
  static constexpr double kInactiveWeight = -1;  // a weight that makes every margin negative

  double get_weight(Index cluster) const { return is_ward_ ? 0.5 / sizes_[cluster] : 0.5; }

  void append_slot(Index cluster) {
    slots_[cluster] = Index(slot_to_cluster_.size());
    blocks_.set(slot_to_cluster_.size(), means_[cluster]);
    slot_to_cluster_.push_back(cluster);
    slot_weights_.push_back(get_weight(cluster));
  }

  void compact_slots() {
    slot_weights_.clear();
    for (const Index cluster : std::exchange(slot_to_cluster_, {})) {
      if (cluster >= 0) append_slot(cluster);
    }
  }

  void search_batch(std::span<const Index> queries, std::span<NearestCluster> results) {
    constexpr size_t kBlocksPerTile = 4;
    std::vector<const double*> rows;
    size_t end = is_ward_ ? slot_to_cluster_.size() : 0;
    for (const Index query : queries)
      rows.push_back(means_[query]), end = std::max<size_t>(end, slots_[query]);
    const size_t grain =
        round_up(std::max<size_t>(end / 16, 4 * compute_grain(means_.columns * queries.size())),
                 kBlocksPerTile * kLanes);
    std::vector<std::vector<NearestCluster>> chunk_results(ceil_div(end, grain));
    parallel_for(context_, end, grain, [&](Chunk chunk) {
      std::vector<NearestCluster> best(queries.size());
      Matrix<double> scores(queries.size(), kBlocksPerTile * kLanes);
      for (size_t first = chunk.begin; first < chunk.end; first += kBlocksPerTile * kLanes) {
        const size_t last = std::min(chunk.end, first + kBlocksPerTile * kLanes);
        linalg::score_blocks(linalg::DistanceJob<double>{rows, blocks_, first / kLanes,
                                                         ceil_div(last, kLanes), scores});
        for (size_t i = 0; i < queries.size(); ++i) {
          const size_t limit =
              is_ward_ ? last : std::clamp<size_t>(slots_[queries[i]], first, last);
          scan_scores(queries[i], scores[i], first, limit - first, best[i]);
        }
      }
      chunk_results[chunk.index] = std::move(best);
    });
    for (const std::vector<NearestCluster>& chunk_result : chunk_results) {
      for (size_t i = 0; i < queries.size(); ++i)
        results[i].update(queries[i], chunk_result[i].distance, chunk_result[i].cluster);
    }
  }

  void scan_scores(Index query, const double* scores, size_t first, size_t slot_count,
                   NearestCluster& best) const {
    const double* const weights = slot_weights_.data() + first;
    const double weight = get_weight(query), bound = best.distance * (1 + 1e-15);
    Offset candidate_bits = 0;  // ORs the inverted sign bits of the margins, so the loop vectorizes
    for (size_t i = 0; i < slot_count; ++i)
      candidate_bits |= ~std::bit_cast<Offset>(bound * (weight + weights[i]) - scores[i]);
    for (size_t i = 0; candidate_bits < 0 && i < slot_count; ++i) {
      const Index other = slot_to_cluster_[first + i];
      if (scores[i] <= bound * (weight + weights[i]) && other != query && other >= 0) {
        best.update(query, scores[i] / (weight + weights[i]), other);
      }
    }
  }

  Context& context_;
  bool is_ward_;
  Matrix<double> means_;
  std::vector<double> sizes_;
  std::vector<Index> slots_;
  // Indexed by slot. The slots of merged clusters stay unused until compact_slots() runs.
  linalg::PointBlocks<double> blocks_;
  std::vector<Index> slot_to_cluster_;
  std::vector<double> slot_weights_;
  size_t active_count_;
};

// Merges the closest pair in each step (Müllner 2011). A distance to a cluster that has since
// merged is still a lower bound, so it is recomputed only when it reaches the top of the heap.
std::vector<Merge> merge_closest_pairs(Context& context, ClusterMeans& means, size_t row_count) {
  struct Entry {
    double distance;
    Index query, other, time;
    bool operator<(const Entry& entry) const {
      return std::pair(distance, time) < std::pair(entry.distance, entry.time);
    }
  };
  structures::MinHeap<Entry> heap;
  std::vector<Merge> merges;
  std::vector<Index> change_times(row_count, 0), queries(row_count);
  for (size_t row = 0; row < row_count; ++row) queries[row] = Index(row);
  while (merges.size() + 1 < row_count) {
    std::vector<NearestCluster> results(queries.size());
    means.find_nearest(queries, results);
    for (size_t i = 0; i < queries.size(); ++i) {
      if (results[i].cluster >= 0)
        heap.push({results[i].distance, queries[i], results[i].cluster, Index(merges.size())});
    }
    queries.clear();
    while (heap.size() > 0) {
      const Entry top = heap[0];
      const bool is_current = change_times[top.query] <= top.time;
      if (is_current && change_times[top.other] <= top.time) break;
      if (heap.pop(); is_current) queries.push_back(top.query);
    }
    if (!queries.empty()) continue;
    const Entry top = heap.pop();
    const auto [target, source] = std::minmax(top.query, top.other);
    merges.push_back({target, source, top.distance});
    change_times[target] = change_times[source] = Index(merges.size());
    means.merge_clusters(target, source);
    queries.push_back(target);
    context.progress.report("linkage", double(merges.size()) / (row_count - 1));
  }
  return merges;
}

}  // namespace

std::vector<Merge> compute_mean_linkage(Context& context, MatrixView<const double> rows,
                                        Linkage linkage) {
  const bool is_ward = linkage == Linkage::ward;
  ClusterMeans means(context, rows, is_ward);
  std::vector<Merge> merges = is_ward ? merge_reciprocal_neighbors(context, means, rows.rows)
                                      : merge_closest_pairs(context, means, rows.rows);
  for (Merge& merge : merges) merge.height = std::sqrt(merge.height);
  return merges;
}

}  // namespace nearfield::cluster
