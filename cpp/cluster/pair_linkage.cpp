#include "cluster/pair_linkage.hpp"

#include <cmath>

#include "cluster/reciprocal.hpp"
#include "linalg/distances.hpp"

namespace nearfield::cluster {
namespace {

// The condensed index of the pair (low, high) is this offset plus `high`.
Offset get_row_offset(Offset low, Offset row_count) {
  return low * (2 * row_count - low - 3) / 2 - 1;
}

class CondensedMatrix final : public ClusterSet {
 public:
  CondensedMatrix(Context& context, double* distances, size_t row_count, Linkage linkage)
      : context_(context),
        distances_(distances),
        linkage_(linkage),
        sizes_(row_count, 1),
        row_offsets_(row_count) {
    for (size_t row = 0; row < row_count; ++row)
      active_.push_back(Index(row)), row_offsets_[row] = get_row_offset(row, row_count);
  }

  void find_nearest(std::span<const Index> queries, std::span<NearestCluster> results) override {
    if (queries.size() == sizes_.size()) return find_all_nearest(results);
    parallel_for(context_, queries.size(), compute_grain(8 * active_.size()), [&](Chunk chunk) {
      for (size_t i = chunk.begin; i < chunk.end; ++i) {
        const Index query = queries[i];
        NearestCluster best;
        for (size_t index = 0; index < active_.size(); ++index) {
          if (index + kPrefetchDistance < active_.size())
            prefetch(&get_distance(query, active_[index + kPrefetchDistance]));
          if (active_[index] != query)
            best.update(query, get_distance(query, active_[index]), active_[index]);
        }
        results[i] = best;
      }
    });
  }

  NearestCluster merge_clusters(Index target, Index source) override {
    constexpr size_t kGrain = 2048;
    active_.erase(std::ranges::lower_bound(active_, source));
    const double fraction = sizes_[source] / (sizes_[target] + sizes_[source]);
    sizes_[target] += sizes_[source];
    std::vector<NearestCluster> chunk_results(ceil_div(active_.size(), kGrain));
    parallel_for(context_, active_.size(), kGrain, [&](Chunk chunk) {
      NearestCluster best;
      for (size_t index = chunk.begin; index < chunk.end; ++index) {
        if (index + kPrefetchDistance < chunk.end) {
          for (const Index cluster : {target, source})
            prefetch(&get_distance(cluster, active_[index + kPrefetchDistance]));
        }
        const Index other = active_[index];
        if (other == target) continue;
        double& distance = get_distance(target, other);
        const double source_distance = get_distance(source, other);
        distance = linkage_ == Linkage::average ? distance + fraction * (source_distance - distance)
                   : linkage_ == Linkage::complete ? std::max(distance, source_distance)
                                                   : std::min(distance, source_distance);
        best.update(target, distance, other);
      }
      chunk_results[chunk.index] = best;
    });
    NearestCluster best;
    for (const NearestCluster& chunk_result : chunk_results)
      best.update(target, chunk_result.distance, chunk_result.cluster);
    return best;
  }

 private:
  // Half of a cluster's distances are a row apart in memory, so they need prefetching.
  static constexpr size_t kPrefetchDistance = 24;

  double& get_distance(Index a, Index b) const {
    return distances_[row_offsets_[std::min(a, b)] + std::max(a, b)];
  }

  // Finds the nearest neighbor of every cluster in one pass, in memory order.
  void find_all_nearest(std::span<NearestCluster> results) {
    const auto row_count = static_cast<Index>(results.size());
    const size_t task_count = row_count < 1000 ? 1 : context_.threads();
    std::vector<std::vector<NearestCluster>> chunk_results(task_count,
                                                           std::vector<NearestCluster>(row_count));
    parallel_for(context_, task_count, 1, [&](Chunk chunk) {
      std::vector<NearestCluster>& best = chunk_results[chunk.index];
      for (auto low = Index(chunk.index); low < row_count; low += Index(task_count)) {
        const double* const row = distances_ + (row_offsets_[low] + 1);
        NearestCluster row_best = best[low];
        for (Index high = low + 1; high < row_count; ++high) {
          row_best.update(low, row[high - 1], high);
          best[high].update(high, row[high - 1], low);
        }
        best[low] = row_best;
        context_.checkpoint(chunk.worker);
      }
    });
    for (const std::vector<NearestCluster>& chunk_result : chunk_results) {
      for (Index cluster = 0; cluster < row_count; ++cluster)
        results[cluster].update(cluster, chunk_result[cluster].distance,
                                chunk_result[cluster].cluster);
    }
  }

  Context& context_;
  double* distances_;
  Linkage linkage_;
  std::vector<double> sizes_;
  std::vector<Offset> row_offsets_;
  std::vector<Index> active_;  // ascending
};

}  // namespace

Array<double> compute_condensed_distances(Context& context, MatrixView<const double> rows,
                                          PairDistance distance_type) {
  constexpr size_t kRowsPerTile = 32, kBlocksPerTile = 16;
  const size_t row_count = rows.rows;
  linalg::PointBlocks<double> points(row_count, rows.columns);
  for (size_t row = 0; row < row_count; ++row) points.set(row, rows[row]);
  Array<double> distances(row_count * (row_count - 1) / 2);
  parallel_for(context, row_count, kRowsPerTile, [&](Chunk chunk) {
    std::vector<const double*> query_rows;
    for (size_t row = chunk.begin; row < chunk.end; ++row) query_rows.push_back(rows[row]);
    Matrix<double> scores(query_rows.size(), kBlocksPerTile * kLanes);
    for (size_t block = chunk.begin / kLanes; block < points.blocks(); block += kBlocksPerTile) {
      const size_t last = std::min(points.blocks(), block + kBlocksPerTile),
                   end = std::min(row_count, last * kLanes);
      linalg::score_blocks(linalg::DistanceJob<double>{query_rows, points, block, last, scores,
                                                       distance_type == PairDistance::manhattan
                                                           ? linalg::Score::manhattan
                                                           : linalg::Score::squared_distance});
      for (size_t row = chunk.begin; row < chunk.end && row + 1 < end; ++row) {
        const size_t begin = std::max(row + 1, block * kLanes);
        const double* const source = scores[row - chunk.begin] + (begin - block * kLanes);
        double* const destination = &distances[get_row_offset(row, row_count) + begin];
        const double factor = distance_type == PairDistance::half_squared ? 0.5 : 1;
        for (size_t i = 0; i < end - begin; ++i)
          destination[i] =
              distance_type == PairDistance::euclidean ? std::sqrt(source[i]) : factor * source[i];
      }
      context.checkpoint(chunk.worker);
    }
  });
  return distances;
}

std::vector<Merge> compute_pair_linkage(Context& context, std::span<double> distances,
                                        size_t row_count, Linkage linkage) {
  CondensedMatrix matrix(context, distances.data(), row_count, linkage);
  return merge_reciprocal_neighbors(context, matrix, row_count);
}

}  // namespace nearfield::cluster
