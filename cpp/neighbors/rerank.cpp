#include "neighbors/rerank.hpp"

#include <cmath>

#include "neighbors/exact.hpp"

namespace nearfield::neighbors {
namespace {

// Enumerates, for one block of queries, the points whose float32 score is within the error bound of
// the worst candidate, and inserts those that are nearer in float64.
class RangeSearcher {
 public:
  RangeSearcher(const Float64Scorer& scorer, const Index* components)
      : scorer_(scorer),
        components_(components),
        searcher_(scorer.fitted.space, scorer.queries.space, kCapacity) {}

  void search_block(std::span<const Index> block, MatrixView<Candidate> nearest,
                    std::span<const Index> all_points, Context& context, size_t worker) {
    block_ = block, nearest_ = nearest;
    searcher_.scanner->load(block);
    for (size_t lane = 0; lane < block.size(); ++lane)
      bounds_[lane] = scorer_.get_error_bound(block[lane]);
    reset_limits();
    if (const KdTree* tree = scorer_.fitted.space.kd_tree()) {
      tree->search(
          *scorer_.queries.space.quantized_points(), block, searcher_.top_k,
          get_key_score(kEmptyKey), [](KdTree::Node) { return false; },
          [&](std::span<const Index> leaf) { scan_batch(leaf), context.checkpoint(worker); });
      return;
    }
    for (size_t begin = 0; begin < all_points.size(); begin += kRunLength) {
      const auto run = all_points.subspan(begin, std::min(kRunLength, all_points.size() - begin));
      searcher_.scanner->scan_sequential(run, searcher_.top_k);
      searcher_.top_k.merge();
      if (has_matches(kCapacity - 1)) {
        // A full list may have dropped matches, so rescan in batches that cannot overflow.
        reset_limits();
        for (size_t offset = 0; offset < run.size(); offset += kCapacity)
          scan_batch(run.subspan(offset, std::min(kCapacity, run.size() - offset)));
      } else {
        insert_matches();
      }
      context.checkpoint(worker);
    }
  }

 private:
  static constexpr size_t kCapacity = KdTree::kLeafSize, kRunLength = 1024;

  // Fills each list with a sentinel key, so that the scanner pushes only keys below the limit.
  void reset_limits() {
    std::array<Key, kCapacity * kLanes> keys;
    limits_.fill(make_key(0, 0));
    for (size_t lane = 0; lane < block_.size(); ++lane) {
      const double limit =
          bounds_[lane].get_upper_bound(nearest_[lane][nearest_.columns - 1].score);
      const double rounded_up = std::min(limit * (1 + 0x1p-22) + 0x1p-126, 0x1p127);
      limits_[lane] = make_key(static_cast<float>(rounded_up), -1);
    }
    for (size_t rank = 0; rank < kCapacity; ++rank)
      std::ranges::copy(limits_, &keys[rank * kLanes]);
    searcher_.top_k.reset(keys.data(), kCapacity);
  }

  bool has_matches(size_t rank) const {
    return !std::equal(limits_.begin(), limits_.end(), searcher_.top_k.rows() + rank * kLanes);
  }

  void scan_batch(std::span<const Index> points) {
    searcher_.scanner->scan(points, searcher_.top_k);
    searcher_.top_k.merge();
    insert_matches();
  }

  void insert_matches() {
    if (!has_matches(0)) return;
    for (size_t lane = 0; lane < block_.size(); ++lane) {
      Candidate *const begin = nearest_[lane], *const end = begin + nearest_.columns;
      for (size_t rank = 0; rank < kCapacity && searcher_.top_k.at(rank, lane) < limits_[lane];
           ++rank) {
        const Index point = get_key_index(searcher_.top_k.at(rank, lane));
        if (components_ && components_[point] == components_[block_[lane]]) continue;
        const Candidate candidate{scorer_.compute_score(block_[lane], point),
                                  scorer_.fitted.space.row(point), point};
        Candidate* const position = std::lower_bound(begin, end, candidate);
        if (position == end || position->point == point) continue;
        std::move_backward(position, end - 1, end);
        *position = candidate;
      }
    }
    reset_limits();
  }

  Float64Scorer scorer_;
  const Index* components_;
  Searcher searcher_;
  std::span<const Index> block_;
  MatrixView<Candidate> nearest_;
  std::array<ErrorBound, kLanes> bounds_{};
  std::array<Key, kLanes> limits_{};
};

// Sorts one list of float32 candidates into `candidates`, whose first k are the result. Returns
// whether the error bound excludes every point outside the list. If not, all scores are float64.
bool rerank_list(Float64Scorer& scorer, Index query, const NeighborLists& lists, size_t list_index,
                 size_t k, bool rescore_all, std::vector<Candidate>& candidates) {
  const ErrorBound bound = scorer.get_error_bound(query);
  const auto get_score = [&](size_t rank) { return get_key_score(lists.at(list_index, rank)); };
  const auto get_point = [&](size_t rank) { return get_key_index(lists.at(list_index, rank)); };
  const float last_score = get_score(lists.k() - 1);
  const bool is_exact = last_score < bound.exact_below;
  // Below this score, the float32 distance can have a relative error above 2^-15.
  const double min_reliable_score =
      std::max({double{scorer.queries.space.min_reliable_score(query)},
                distance_to_score(bound.norm, 0x1p15 * bound.coordinate_error),
                0x1p14 * bound.absolute_error});
  const auto get_overlap_limit = [&](double score) {
    return bound.get_upper_bound(bound.get_upper_bound(score));
  };
  // The error grows with the score, so `max_error` rules out most pairs without a square root.
  const double max_error = get_overlap_limit(last_score) - last_score;
  const auto is_ambiguous = [&](size_t rank) {
    if (rank + 1 == lists.k()) return false;
    const double score = get_score(rank), next_score = get_score(rank + 1);
    return std::isinf(min_reliable_score) ||
           (!(next_score - score > max_error) && next_score <= get_overlap_limit(score));
  };
  for (size_t rank = 0; rank < k && !is_exact; ++rank) {
    if (rescore_all || get_score(rank) < min_reliable_score) scorer.prefetch_point(get_point(rank));
  }

  candidates.resize(lists.k());
  size_t candidate_count = 0;
  bool overlaps_previous = false;
  for (size_t rank = 0; rank < k || overlaps_previous; ++rank) {
    const bool overlaps_next = !is_exact && is_ambiguous(rank);
    const bool needs_float64 = !is_exact && (rescore_all || overlaps_previous || overlaps_next ||
                                             get_score(rank) < min_reliable_score);
    const Index point = get_point(rank);
    candidates[candidate_count++] = {
        needs_float64 ? scorer.compute_score(query, point) : get_score(rank),
        scorer.fitted.space.row(point), point};
    overlaps_previous = overlaps_next;
  }
  candidates.resize(candidate_count);
  if (!std::is_sorted(candidates.begin(), candidates.end()))
    std::sort(candidates.begin(), candidates.end());

  // The float32 search has already broken exact ties (duplicates, disjoint rows) by index.
  const double kth_score = candidates[k - 1].score;
  if (candidates.size() < lists.k() || is_exact || kth_score == 0 ||
      bound.get_upper_bound(kth_score) < last_score ||
      (kth_score == last_score && scorer.is_disjoint_score(last_score))) {
    return true;
  }
  if (rescore_all) return false;
  return rerank_list(scorer, query, lists, list_index, k, true, candidates);
}

}  // namespace

void search_within_bounds(Context& context, const Float64Scorer& scorer,
                          std::span<const Index> query_points, MatrixView<Candidate> nearest,
                          const Index* components) {
  if (query_points.empty()) return;
  const Space& space = scorer.fitted.space;
  const Array<Index> all_points = make_identity_permutation(space.kd_tree() ? 0 : space.size());
  PerWorker<RangeSearcher> searchers(context);
  parallel_for(context, query_points.size(), kLanes, [&](Chunk chunk) {
    const size_t query_count = chunk.end - chunk.begin;
    searchers.get(chunk, scorer, components)
        .search_block(query_points.subspan(chunk.begin, query_count),
                      {nearest[chunk.begin], query_count, nearest.columns}, all_points, context,
                      chunk.worker);
  });
}

Graph find_exact_neighbors(Context& context, const SourceRows& fitted, const SourceRows& queries,
                           std::span<const Index> query_points, std::span<const Index> destinations,
                           size_t k, bool float64_distances, std::string_view stage) {
  // Extra candidates resolve short runs of ties at rank k without a second scan.
  const KdTree* const tree = fitted.space.kd_tree();
  const bool is_sparse = fitted.points.dense_rows() == nullptr;
  const size_t point_count = fitted.space.size() - (&fitted == &queries);
  const size_t list_size = std::min(k + (is_sparse ? 4 : 1), point_count);
  const NeighborLists lists =
      run_exact_search(context, fitted.space, queries.space, query_points, list_size, stage);

  Graph graph{{query_points.size(), k}, {float64_distances ? 0 : query_points.size(), k}};
  if (float64_distances) graph.float64_distances = {query_points.size(), k};
  const DistanceScale scale(fitted.points);
  graph.unit = float64_distances ? 1 : scale.unit;
  const auto write_row = [&](size_t list_index, const Candidate* candidates) {
    const Index row = destinations[list_index];
    for (size_t rank = 0; rank < k; ++rank) {
      const double score = candidates[rank].score;
      const double distance = (scale.is_squared ? std::sqrt(score) : score) * scale.factor;
      graph.indices[row][rank] = candidates[rank].row;
      if (float64_distances) {
        graph.float64_distances[row][rank] = distance * scale.unit;
      } else {
        graph.distances[row][rank] = static_cast<float>(distance);
      }
    }
  };

  const Float64Scorer prototype(fitted, queries);
  Array<bool> is_certified(query_points.size());
  parallel_for(
      context, query_points.size(), round_up(compute_grain(64 * k), kLanes), [&](Chunk chunk) {
        Float64Scorer scorer = prototype;
        std::vector<Candidate> candidates;
        candidates.reserve(list_size);
        for (size_t i = chunk.begin; i < chunk.end; ++i) {
          is_certified[i] =
              rerank_list(scorer, query_points[i], lists, i, k, float64_distances, candidates) ||
              list_size == point_count;
          write_row(i, candidates.data());
        }
      });

  // Queries in the same leaf visit the same nodes, so they share a block.
  std::vector<std::pair<Index, size_t>> pending;
  for (size_t i = 0; i < query_points.size(); ++i) {
    if (is_certified[i]) continue;
    pending.emplace_back(
        tree ? tree->find_position(*queries.space.quantized_points(), query_points[i]) : 0, i);
  }
  std::ranges::sort(pending);
  std::vector<Index> pending_points(pending.size());
  Matrix<Candidate> nearest(pending.size(), k);
  parallel_for(context, pending.size(), compute_grain(64 * k), [&](Chunk chunk) {
    Float64Scorer scorer = prototype;
    std::vector<Candidate> candidates;
    for (size_t i = chunk.begin; i < chunk.end; ++i) {
      pending_points[i] = query_points[pending[i].second];
      rerank_list(scorer, pending_points[i], lists, pending[i].second, k, true, candidates);
      std::copy_n(candidates.begin(), k, nearest[i]);
    }
  });
  search_within_bounds(context, prototype, pending_points, nearest);
  for (size_t i = 0; i < pending.size(); ++i) write_row(pending[i].second, nearest[i]);
  return graph;
}

}  // namespace nearfield::neighbors
