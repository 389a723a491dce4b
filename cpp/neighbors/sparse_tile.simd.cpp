#include "neighbors/sparse_tile.hpp"

#include <numeric>

#include "base/simd.hpp"

namespace nearfield::neighbors {
NEARFIELD_KERNELS_BEGIN
namespace {

// A score below this fraction of the sum of the two lengths has lost too much precision.
constexpr float kCancellationThreshold = 0x1p-6f;

template <Norm norm>
inline Floats add_overlap(Floats total, Floats lane_values, float value) {
  if constexpr (norm == Norm::l2) return total + lane_values * value;
  const Floats values = splat(value);
  return total + abs(max(min(lane_values, values), min(max(lane_values, values), Floats{})));
}

// Converts a candidate's overlaps to scores, and pushes those below their lane's worst score.
class CandidateFilter {
 public:
  CandidateFilter(const SparsePoints& points, const SparseBlock& queries, TopKSelector& top_k)
      : points_(points), queries_(queries), top_k_(top_k) {
    for (size_t lane = 0; lane < queries.query_count; ++lane) {
      lengths_[lane] = queries.source.lengths[queries.points[lane]];
      means_[lane] = queries.source.mean_lengths[queries.points[lane]];
      has_means_ |= means_[lane] != 0;
    }
    refresh_worst_scores();
  }

  [[gnu::always_inline]] void operator()(Index candidate, const Floats (&overlaps)[kVectors]) {
    float scores[kLanes];
    unsigned lane_mask = 0;
    for (size_t v = 0; v < kVectors; ++v)
      lane_mask |= compute_scores(candidate, v, overlaps[v], scores) << (v * kWidth);
    if (lane_mask == 0) return;
    for (; lane_mask != 0; lane_mask &= lane_mask - 1) {
      const size_t lane = std::countr_zero(lane_mask);
      push(candidate, lane, scores[lane]);
    }
    if (version_ != top_k_.version()) refresh_worst_scores();
  }

  // operator() for the candidates [begin, end), each with a row of `table`. Zeroes those rows.
  // Compacting first the candidates and then their lanes avoids unpredictable branches.
  void push_range(size_t begin, size_t end, float* table) {
    for (size_t count; begin < end; begin += count, table += count * kLanes) {
      // The worst scores fall fastest at the start of a scan, so the first batches are short.
      count = std::min({kBatchSize, 16 + begin / 2, end - begin});
      std::uint32_t offsets[kBatchSize], pairs[(kBatchSize + 1) * kLanes];
      alignas(64) float scores[kBatchSize * kLanes];
      const size_t match_count = filter_batch(begin, count, table, offsets);
      size_t pair_count = 0;
      for (size_t i = 0; i < match_count; ++i) {
        const size_t first_pair = offsets[i] * kLanes;
        for (size_t v = 0; v < kVectors; ++v) {
          const size_t pair = first_pair + v * kWidth;
          const unsigned lane_mask = compute_scores(static_cast<Index>(begin + offsets[i]), v,
                                                    load(table + pair), scores + first_pair);
          pair_count += store_selected(
              pairs + pair_count, get_lane_indices() + static_cast<std::int32_t>(pair), lane_mask);
        }
      }
      std::fill_n(table, count * kLanes, 0.0f);
      for (const std::uint32_t pair : std::span(pairs, pair_count))
        push(static_cast<Index>(begin + pair / kLanes), pair % kLanes, scores[pair]);
      if (version_ != top_k_.version()) refresh_worst_scores();
    }
  }

  // Returns the mask of the kWidth candidates from `first` that may enter the list of a single
  // query. It has false positives, but no false negatives.
  unsigned screen_candidates(Index first, Floats overlaps) const {
    const Floats lengths = load(&points_.lengths[first]) + lengths_[0];
    const Floats means = 2 * means_[0] * load(&points_.mean_lengths[first]);
    const Floats score = lengths - 2 * overlaps + means, magnitude = lengths + abs(means);
    const Floats min_score = score < 2 * kCancellationThreshold * magnitude
                                 ? Floats{}
                                 : score * (1 - 0x1p-21f) - 0x1p-21f * magnitude;
    return compare_greater((Ints)splat(worst_scores_[0]), (Ints)min_score);
  }

 private:
  static constexpr size_t kBatchSize = 128;

  // Writes the offsets from `begin` of the candidates that operator() may push, without a branch
  // per candidate, and returns their count. If a score cancels, the candidate is less than 1.5
  // times as long as the query, so the score is below 4 * kCancellationThreshold times its length.
  size_t filter_batch(size_t begin, size_t count, const float* table,
                      std::uint32_t* offsets) const {
    if (has_means_) {
      std::iota(offsets, offsets + count, 0);
      return count;
    }
    Floats query_lengths[kVectors], limits[kVectors];
    for (size_t v = 0; v < kVectors; ++v) {
      query_lengths[v] = load(lengths_ + v * kWidth);
      limits[v] =
          max(load(worst_scores_ + v * kWidth), 4 * kCancellationThreshold * query_lengths[v]);
    }
    const float* const lengths = &points_.lengths[begin];
    size_t match_count = 0;
    for (std::uint32_t offset = 0; offset < count; ++offset, table += kLanes) {
      Ints matches = {};
      for (size_t v = 0; v < kVectors; ++v)
        matches |= query_lengths[v] + lengths[offset] - 2 * load(table + v * kWidth) < limits[v];
      offsets[match_count] = offset;
      match_count += compare_greater(Ints{}, matches) != 0;
    }
    return match_count;
  }

  // Stores vector `v` of the lanes' `scores`. Returns the mask of those below their worst score.
  [[gnu::always_inline]] unsigned compute_scores(Index candidate, size_t v, Floats overlaps,
                                                 float* scores) const {
    const Floats lengths = load(lengths_ + v * kWidth) + points_.lengths[candidate];
    const Floats means = load(means_ + v * kWidth) * points_.mean_lengths[candidate];
    Floats score = lengths - 2 * overlaps;
    const Floats min_reliable_score = kCancellationThreshold * (lengths + 2 * abs(means));
    score += 2 * means;
    score = score < min_reliable_score ? Floats{} : score;
    store(scores + v * kWidth, score);
    return compare_greater((Ints)load(worst_scores_ + v * kWidth), (Ints)score);
  }

  // A score of zero marks cancellation, and is recomputed.
  [[gnu::always_inline]] void push(Index candidate, size_t lane, float score) {
    const Index query = queries_.points[lane];
    if (query == candidate && &queries_.source == &points_) return;
    if (!(score > 0)) score = compute_direct_score(queries_.source, query, points_, candidate);
    top_k_.push(lane, make_key(score, candidate));
  }

  void refresh_worst_scores() {
    for (size_t lane = 0; lane < queries_.query_count; ++lane)
      worst_scores_[lane] = top_k_.worst_score(lane);
    version_ = top_k_.version();
  }

  const SparsePoints& points_;
  const SparseBlock& queries_;
  TopKSelector& top_k_;
  size_t version_ = 0;
  bool has_means_ = false;
  alignas(64) float lengths_[kLanes] = {}, means_[kLanes] = {}, worst_scores_[kLanes] = {};
};

template <Norm norm>
void scan_rows(const SparsePoints& points, const SparseBlock& queries,
               std::span<const Index> candidates, TopKSelector& top_k) {
  const SparseView rows = points.rows.view();
  const std::uint32_t* const slots = queries.slots.data();
  CandidateFilter filter(points, queries, top_k);
  for (size_t c = 0; c < candidates.size(); ++c) {
    if (c + 12 < candidates.size()) prefetch(&rows.offsets[candidates[c + 12]]);
    if (c + 4 < candidates.size()) {
      const Index point = candidates[c + 4];
      // The hardware prefetcher follows longer rows.
      const size_t entry_count = std::min(rows.length(point) + kLanes - 1, 6 * kLanes);
      prefetch(rows.indices + rows.offsets[point], entry_count);
      prefetch(rows.values + rows.offsets[point], entry_count);
      prefetch(&points.lengths[point]);
      prefetch(&points.mean_lengths[point]);
    }
    Floats overlaps[kVectors] = {};
    for (Offset entry = rows.offsets[candidates[c]], end = rows.offsets[candidates[c] + 1];
         entry < end; ++entry) {
      const float* const lane_values = &queries.lane_values[kLanes * slots[rows.indices[entry]]];
      for (size_t v = 0; v < kVectors; ++v) {
        overlaps[v] =
            add_overlap<norm>(overlaps[v], load(lane_values + v * kWidth), rows.values[entry]);
      }
    }
    filter(candidates[c], overlaps);
  }
}

template <Norm norm>
void scan_posting_batches(const SparsePoints& points, SparseBlock& queries, size_t begin,
                          size_t end, TopKSelector& top_k) {
  CandidateFilter filter(points, queries, top_k);
  float* const table = queries.overlaps[0];
  for (; begin < end; begin += kPostingBatchSize) {
    const auto batch_end = static_cast<Index>(std::min(begin + kPostingBatchSize, end));
    const float* values = queries.lane_values.data();
    for (SparseBlock::Column& column : queries.columns) {
      values += kLanes;
      Floats lane_values[kVectors];
      for (size_t v = 0; v < kVectors; ++v) lane_values[v] = load(values + v * kWidth);
      const structures::Edge* posting = column.next;
      const structures::Edge* const postings_end =
          std::to_address(points.postings.get_edges(column.index).end());
      for (; posting < postings_end && posting->vertex < batch_end; ++posting) {
        float* const sums = table + kLanes * (posting->vertex - begin);
        const float weight = posting->weight;
        for (size_t v = 0; v < kVectors; ++v) {
          store(sums + v * kWidth,
                add_overlap<norm>(load(sums + v * kWidth), lane_values[v], weight));
        }
      }
      column.next = posting;
      __builtin_prefetch(posting + 8);
    }
    filter.push_range(begin, batch_end, table);
  }
}

// A single query would use only one lane, so this kernel vectorizes over the candidates.
template <Norm norm>
void scan_single_query(const SparsePoints& points, SparseBlock& queries, size_t begin, size_t end,
                       TopKSelector& top_k) {
  CandidateFilter filter(points, queries, top_k);
  float* const sums = queries.overlaps[0];
  const auto batch_end = static_cast<Index>(end);
  const float* values = queries.lane_values.data();
  for (SparseBlock::Column& column : queries.columns) {
    const Floats value = splat(*(values += kLanes));
    const structures::Edge* posting = column.next;
    const structures::Edge* const postings_end =
        std::to_address(points.postings.get_edges(column.index).end());
    for (; posting < postings_end && posting->vertex < batch_end; ++posting) {
      float& total = sums[posting->vertex - begin];
      total = add_overlap<norm>(splat(total), value, posting->weight)[0];
    }
    column.next = posting;
  }
  for (size_t first = begin; first < end; first += kWidth) {
    const Floats overlaps = load(sums + (first - begin));
    store(sums + (first - begin), Floats{});
    unsigned candidate_mask = first + kWidth <= end
                                  ? filter.screen_candidates(static_cast<Index>(first), overlaps)
                                  : (1u << (end - first)) - 1;
    for (; candidate_mask != 0; candidate_mask &= candidate_mask - 1) {
      const size_t lane = std::countr_zero(candidate_mask);
      filter(static_cast<Index>(first + lane), {splat(overlaps[lane])});
    }
  }
}

}  // namespace

void scan_sparse_rows(const SparsePoints& points, const SparseBlock& queries,
                      std::span<const Index> candidates, TopKSelector& top_k) {
  (points.norm == Norm::l2 ? scan_rows<Norm::l2> : scan_rows<Norm::l1>)(points, queries, candidates,
                                                                        top_k);
}

void scan_postings(const SparsePoints& points, SparseBlock& queries, size_t begin, size_t end,
                   TopKSelector& top_k) {
  const bool is_l2 = points.norm == Norm::l2;
  const bool is_single_query =
      queries.query_count == 1 && end - begin <= queries.overlaps.values.size();
  const auto scan = is_single_query
                        ? (is_l2 ? scan_single_query<Norm::l2> : scan_single_query<Norm::l1>)
                        : (is_l2 ? scan_posting_batches<Norm::l2> : scan_posting_batches<Norm::l1>);
  scan(points, queries, begin, end, top_k);
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(scan_sparse_rows)
NEARFIELD_EXPORT(scan_postings)
}  // namespace nearfield::neighbors
