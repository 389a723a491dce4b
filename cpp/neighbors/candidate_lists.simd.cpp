#include "neighbors/candidate_lists.hpp"

#include <cmath>

#include "neighbors/code_score.simd.hpp"

namespace nearfield::neighbors {
NEARFIELD_KERNELS_BEGIN
namespace {

// Each slot becomes the median of its key, the preceding key and the new key. No branch depends on
// the position of the key.
[[gnu::always_inline]] inline void insert_distinct(Key* keys, size_t count, Key key) {
  const Doubles new_keys = splat(key);
  Longs is_equal = {};
  for (size_t i = 0; i < count; i += kDoubles) is_equal |= load<Doubles>(keys + i) == new_keys;
  const Doubles inserted = splat(compare_greater(Ints{}, (Ints)is_equal) != 0 ? kEmptyKey : key);
  Doubles previous = {};
  for (size_t i = 0; i < count; i += kDoubles) {
    const auto current = load<Doubles>(keys + i);
    store(keys + i, max(shift_in_last_lane(previous, current), min(current, inserted)));
    previous = current;
  }
}

[[gnu::always_inline]] inline void insert_key(CandidateLists& lists, Index point, Key key) {
  insert_distinct(lists.lock(point), lists.k(), key);
  lists.unlock(point);
}

// The columns whose score passed a bound.
struct Matches {
  [[gnu::always_inline]] void append(Floats new_scores, Ints new_columns, unsigned mask) {
    store_selected(scores + count, new_scores, mask);
    count += store_selected(columns + count, new_columns, mask);
  }

  size_t count = 0;
  float scores[kMaxJoinColumns + kWidth];
  Index columns[kMaxJoinColumns + kWidth];
};

// Returns a bound that at least `count` of a row's scores meet, but few more, or infinity. It saves
// most of the insertions into an empty list.
float bound_lowest_scores(const CodePanels& columns, const std::int32_t* products, CodeFactors row,
                          size_t count) {
  const size_t score_count = columns.count / kWidth * kWidth;
  if (score_count <= count) return std::numeric_limits<float>::infinity();
  alignas(64) float scores[kMaxJoinColumns];
  Floats lows = splat(std::numeric_limits<float>::infinity()), highs = {};
  for (size_t first = 0; first < score_count; first += kWidth) {
    const Floats vector = compute_panel_scores(columns, first, products, row);
    store(scores + first, vector);
    lows = min(lows, vector), highs = max(highs, vector);
  }
  float low = lows[0], high = highs[0];
  for (size_t lane = 1; lane < kWidth; ++lane)
    low = std::min(low, lows[lane]), high = std::max(high, highs[lane]);
  for (int step = 0; step < 6; ++step) {
    const float middle = (low + high) / 2;
    size_t lower_count = 0;
    for (size_t first = 0; first < score_count; first += kWidth)
      lower_count += std::popcount(compare_at_most(load(scores + first), splat(middle)));
    (lower_count >= count ? high : low) = middle;
  }
  return high;
}

}  // namespace

void join_with_panels(const ByteCodes& codes, std::span<const Index> points,
                      const Index* list_indices, CodePanels& columns, CandidateLists& lists) {
  const bool is_symmetric = &codes == &columns.source;
  alignas(64) float column_bounds[kMaxJoinColumns] = {};
  for (size_t column = 0; column < columns.count; ++column)
    column_bounds[column] = is_symmetric ? lists.get_bound(columns.points[column]) : -1;
  const size_t prefetch_size = std::min<size_t>(codes.depth, 512);
  Matches matches;
  for (size_t begin = 0; begin < points.size(); begin += CodePanels::kMaxRowCount) {
    const auto strip =
        points.subspan(begin, std::min(CodePanels::kMaxRowCount, points.size() - begin));
    const MatrixView<const std::int32_t> products = columns.multiply(codes, strip);
    for (size_t row = 0; row < strip.size(); ++row) {
      if (const size_t next = begin + row + CodePanels::kMaxRowCount; next < points.size()) {
        prefetch(codes.codes[points[next]], prefetch_size);
        prefetch(&codes.factors[points[next]]);
        lists.prefetch_bound(list_indices[next]);
      }
      const Index point = strip[row], list_index = list_indices[begin + row];
      const CodeFactors factors = codes.factors[point];
      float bound = lists.get_bound(list_index);
      if (std::isinf(bound))
        bound = bound_lowest_scores(columns, products[row], factors, lists.k());
      matches.count = 0;
      for (size_t first = 0; first < columns.count; first += kWidth) {
        const Floats scores = compute_panel_scores(columns, first, products[row], factors);
        matches.append(scores, get_lane_indices() + static_cast<Index>(first),
                       compare_at_most(scores, max(splat(bound), load(column_bounds + first))));
      }
      while (matches.count > 0 && size_t(matches.columns[matches.count - 1]) >= columns.count)
        --matches.count;
      if (matches.count == 0) continue;

      lists.prefetch_list(list_index);
      Key row_keys[kMaxJoinColumns];
      size_t row_key_count = 0;
      for (size_t i = 0; i < matches.count; ++i) {
        const float score = matches.scores[i];
        const Index column = matches.columns[i], other = columns.points[column];
        row_keys[row_key_count] = make_key(score, other);
        row_key_count += score <= bound;
        if (score > column_bounds[column]) continue;
        insert_key(lists, other, make_key(score, point));
        column_bounds[column] = lists.get_bound(other);
      }
      if (row_key_count == 0) continue;
      Key* const keys = lists.lock(list_index);
      for (size_t i = 0; i < row_key_count; ++i) {
        if (row_keys[i] < keys[lists.k() - 1]) insert_distinct(keys, lists.k(), row_keys[i]);
      }
      lists.unlock(list_index);
    }
  }
}

void insert_candidates(Index point, std::span<const Index> candidates, const float* scores,
                       CandidateLists& lists) {
  Key* const keys = lists.lock(point);
  for (size_t i = 0; i < candidates.size(); ++i) {
    const Key key = make_key(scores[i], candidates[i]);
    if (key < keys[lists.k() - 1]) insert_distinct(keys, lists.k(), key);
  }
  lists.unlock(point);
}

void insert_pairs(Index point, std::span<const Index> others, const float* scores,
                  CandidateLists& lists) {
  for (const Index other : others) lists.prefetch_bound(other);
  insert_candidates(point, others, scores, lists);
  for (size_t i = 0; i < others.size(); ++i) {
    if (scores[i] <= lists.get_bound(others[i]))
      insert_key(lists, others[i], make_key(scores[i], point));
  }
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(join_with_panels)
NEARFIELD_EXPORT(insert_candidates)
NEARFIELD_EXPORT(insert_pairs)
}  // namespace nearfield::neighbors
