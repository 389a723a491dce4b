#include "neighbors/sparse_candidates.hpp"

#include <cmath>

#include "base/simd.hpp"

namespace nearfield::neighbors {
NEARFIELD_KERNELS_BEGIN
namespace {

using structures::Edge;
using Cursor = CandidateScratch::Cursor;

// Postings are read in runs of growing length, so that the heap of cursors costs little.
constexpr size_t kMinRunLength = 32;

// The fixed-point value of the largest possible dot product, with a margin for rounding.
constexpr float kMaxPartialSum = 32'000;

Cursor make_cursor(float query_value, std::span<const Edge> postings) {
  return {std::abs(query_value * postings.front().weight), query_value, postings};
}

struct ReadResult {
  size_t posting_count;
  float max_unread_sum;  // the most that a partial sum can lack, in fixed point
};

// Merges the columns of `query` by descending impact until the budget is spent. Writes the points
// and the fixed-point products of the postings to `scratch`.
ReadResult read_postings(SparseView rows, const structures::EdgeLists& postings, Index query,
                         CandidateScratch& scratch) {
  std::vector<Cursor>& cursors = scratch.cursors;
  cursors.clear();
  double max_dot_product = 1e-30;
  // No column is empty, because it has the query's own posting.
  for (Offset entry = rows.offsets[query]; entry < rows.offsets[query + 1]; ++entry) {
    cursors.push_back(make_cursor(rows.values[entry], postings.get_edges(rows.indices[entry])));
    max_dot_product += cursors.back().impact;
  }
  const auto scale = static_cast<float>(kMaxPartialSum / max_dot_product);
  std::ranges::make_heap(cursors, {}, &Cursor::impact);

  const QueryBudget& budget = scratch.budget;
  size_t count = 0;
  float min_impact = 0;
  while (count < budget.max_posting_count && !cursors.empty() && cursors[0].impact >= min_impact) {
    if (min_impact == 0 && count >= 4 * budget.min_candidate_count)
      min_impact = budget.min_impact_ratio * cursors[0].impact;
    std::ranges::pop_heap(cursors, {}, &Cursor::impact);
    const Cursor cursor = cursors.back();
    const size_t run_length = std::min(
        {kMinRunLength + count / 8, budget.max_posting_count - count, cursor.postings.size()});
    const float factor = scale * cursor.query_value;
    const Edge* __restrict const run = cursor.postings.data();
    Index* __restrict const points = &scratch.points[count];
    std::int32_t* __restrict const products = &scratch.values[count];
    for (size_t i = 0; i < run_length; ++i) {
      points[i] = run[i].vertex;
      products[i] = static_cast<std::int32_t>(factor * run[i].weight);
    }
    count += run_length;
    if (run_length == cursor.postings.size()) {
      cursors.pop_back();
    } else {
      cursors.back() = make_cursor(cursor.query_value, cursor.postings.subspan(run_length));
      std::ranges::push_heap(cursors, {}, &Cursor::impact);
    }
  }
  float max_unread_sum = 0;
  for (const Cursor& cursor : cursors) max_unread_sum += scale * cursor.impact;
  return {count, max_unread_sum};
}

// Replaces the first of each point's `values` with their sum, and the others with zero.
void sum_by_point(const Index* points, std::span<std::int32_t> values, std::int16_t* partial_sums) {
#pragma GCC unroll 4
  for (size_t i = 0; i < values.size(); ++i) partial_sums[points[i]] += values[i];
#pragma GCC unroll 4
  for (size_t i = 0; i < values.size(); ++i) values[i] = std::exchange(partial_sums[points[i]], 0);
}

// Points with their sums. Both arrays have kLanes items of spare capacity.
class ScoredPoints {
 public:
  ScoredPoints(Index* points, std::span<std::int32_t> sums)
      : points_(points), sums_(sums.data()), count_(sums.size()) {
    clear_padding();
  }

  std::span<const Index> points() const { return {points_, count_}; }

  // Drops the points more than `margin` below the sum of rank `max_count`, if there is one. Returns
  // the smallest positive threshold that at most `max_count` sums exceed. Unlike nth_element,
  // bisection has no branch per item.
  std::int32_t prune_below_rank(size_t max_count, std::int32_t margin) {
    std::int32_t lower_bound = 0, upper_bound = static_cast<std::int32_t>(kMaxPartialSum);
    while (upper_bound - lower_bound > 1) {
      // Most sums are small, so the search first descends from the top in long steps.
      const std::int32_t middle =
          lower_bound == 0 ? (upper_bound + 2) / 3 : (lower_bound + upper_bound) / 2;
      if (count_above(middle) > max_count) {
        lower_bound = middle;
        keep_above(std::max(lower_bound - margin, 0));
      } else {
        upper_bound = middle;
      }
    }
    return upper_bound;
  }

  // Keeps up to `max_count` points with the largest positive sums, in their order.
  void keep_largest(size_t max_count) {
    const std::int32_t threshold = prune_below_rank(max_count, 0);
    keep_above(threshold - 1);
    size_t kept_count = 0, tie_count = max_count - count_above(threshold);
    for (size_t i = 0; i < count_; ++i) {
      const std::int32_t sum = sums_[i];
      const bool keeps_tie = (sum == threshold) & (tie_count > 0);
      points_[kept_count] = points_[i];
      sums_[kept_count] = sum;
      kept_count += (sum > threshold) | keeps_tie;
      tie_count -= keeps_tie;
    }
    count_ = kept_count;
    clear_padding();
  }

 private:
  void clear_padding() { store(sums_ + count_, Ints{}); }

  size_t count_above(std::int32_t threshold) const {
    Ints counts = {};
    for (size_t i = 0; i < count_; i += kWidth) counts -= load<Ints>(sums_ + i) > threshold;
    size_t count = 0;
    for (size_t lane = 0; lane < kWidth; ++lane) count += counts[lane];
    return count;
  }

  void keep_above(std::int32_t threshold) {
    size_t kept_count = 0;
    for (size_t i = 0; i < count_; i += kWidth) {
      const auto sums = load<Ints>(sums_ + i);
      const unsigned mask = compare_greater(sums, splat(threshold));
      store_selected(points_ + kept_count, load<Ints>(points_ + i), mask);
      kept_count += store_selected(sums_ + kept_count, sums, mask);
    }
    count_ = kept_count;
    clear_padding();
  }

  Index* points_;
  std::int32_t* sums_;
  size_t count_;
};

}  // namespace

Candidates find_candidates(SparseView rows, const structures::EdgeLists& postings, Index query,
                           CandidateScratch& scratch) {
  const QueryBudget& budget = scratch.budget;
  const auto [posting_count, max_unread_sum] = read_postings(rows, postings, query, scratch);
  const std::span values(scratch.values.data(), posting_count);
  sum_by_point(scratch.points.data(), values, scratch.partial_sums.data());
  ScoredPoints scored_points(scratch.points.data(), values);
  scored_points.keep_largest(budget.max_candidate_count);
  // Truncation to fixed point loses up to 1 for each of the query's entries.
  const float margin = budget.margin_ratio * max_unread_sum + rows.length(query);
  scored_points.prune_below_rank(budget.min_candidate_count,
                                 static_cast<std::int32_t>(std::min(margin, kMaxPartialSum)));
  return {scored_points.points(), posting_count};
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(find_candidates)
}  // namespace nearfield::neighbors
