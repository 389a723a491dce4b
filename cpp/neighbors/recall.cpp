#include "neighbors/recall.hpp"

#include <cmath>

#include "neighbors/exact.hpp"

namespace nearfield::neighbors {
namespace {

// Returns enough points for about 40 expected misses at `target_recall`. Each sampled point costs
// as much as one more candidate for every block.
size_t compute_sample_size(size_t k, double target_recall, size_t min_size) {
  const double point_count = 38 / ((1 - target_recall) * static_cast<double>(k));
  return round_up(
      static_cast<size_t>(std::clamp(point_count, static_cast<double>(min_size), 4096.0)), kLanes);
}

}  // namespace

RecallSample::RecallSample(Context& context, const Space& space, size_t k, double target_recall,
                           Random random, size_t extra_count, size_t min_size)
    : k_(k),
      points_(draw_stratified_sample(space.size(), compute_sample_size(k, target_recall, min_size),
                                     random)),
      exact_lists_(run_exact_search(context, space, space, points_, k + extra_count)) {}

Recall RecallSample::compute_recall(const NeighborLists& lists,
                                    std::span<const Index> list_indices) const {
  const size_t k = k_;
  double sum = 0, sum_of_squares = 0;
  for (size_t i = 0; i < points_.size(); ++i) {
    const float kth_score = get_key_score(exact_lists_.at(i, k - 1));
    size_t hit_count = 0;
    while (hit_count < std::min(k, lists.k()) &&
           get_key_score(lists.at(list_indices[i], hit_count)) <= kth_score)
      ++hit_count;
    const double recall = static_cast<double>(hit_count) / static_cast<double>(k);
    sum += recall;
    sum_of_squares += recall * recall;
  }
  const auto point_count = static_cast<double>(points_.size());
  const double mean = sum / point_count;
  return {mean, std::sqrt(std::max(0.0, sum_of_squares / point_count - mean * mean) / point_count)};
}

}  // namespace nearfield::neighbors
