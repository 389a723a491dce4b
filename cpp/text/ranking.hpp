// Top-k selection from a long row of scores.
#pragma once

#include <limits>

#include "base/array.hpp"
#include "structures/min_heap.hpp"

namespace nearfield::text {

// Fills `top_indices`, which must not be longer than `scores`, with the indices of the highest
// scores in descending order of score. Ties prefer the lower index, or the higher one if
// `prefers_last`. `scores` must not contain NaN.
inline void rank_top_scores(std::span<const float> scores, std::span<Index> top_indices,
                            bool prefers_last = false) {
  const auto score_count = static_cast<Index>(scores.size());
  const auto make_entry = [&](Index index) {
    return std::pair(scores[index], prefers_last ? index : -index);
  };
  if (top_indices.size() == 1) {
    Index top_index = 0;
    float max_score = scores[0];
    for (Index index = 1; index < score_count; ++index) {
      top_index = (prefers_last ? scores[index] >= max_score : scores[index] > max_score)
                      ? index
                      : top_index;
      max_score = std::max(max_score, scores[index]);
    }
    top_indices[0] = top_index;
    return;
  }
  structures::MinHeap<std::pair<float, Index>> heap;
  for (Index index = 0; index < Index(top_indices.size()); ++index) heap.push(make_entry(index));
  constexpr Index kBlockSize = 32;  // one vectorized comparison rejects most blocks
  for (Index begin = Index(top_indices.size()); begin < score_count; begin += kBlockSize) {
    const Index end = std::min(score_count, begin + kBlockSize);
    const float min_score = heap[0].first;
    int has_candidate = 0;
    for (Index index = begin; index < end; ++index) has_candidate |= scores[index] >= min_score;
    for (Index index = begin; has_candidate && index < end; ++index) {
      if (heap[0] < make_entry(index)) heap.replace(0, make_entry(index));
    }
  }
  for (size_t rank = top_indices.size(); rank-- > 0;) {
    top_indices[rank] = std::abs(heap.pop().second);
  }
}

}  // namespace nearfield::text
