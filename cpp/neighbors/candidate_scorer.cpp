#include "neighbors/candidate_scorer.hpp"

namespace nearfield::neighbors {
namespace {

// The float32 rows of a batch should remain in the L2 cache.
constexpr size_t kBatchBytes = size_t{384} << 10;

// Nearby points share many candidates, so a batch converts each distinct candidate once.
class CandidateScorer {
 public:
  CandidateScorer(const ByteSpace& space, size_t batch_size)
      : space_(space),
        values_(batch_size + 1, space.rows().padded_columns()),
        first_pairs_(space.size(), -1) {}

  // The result is valid until the next call.
  MatrixView<Key> score_batch(std::span<const Index> points, MatrixView<const Index> candidates);

 private:
  const ByteSpace& space_;
  Matrix<float> values_;  // the batch, followed by one candidate
  // The pairs of each candidate form a linked list, which ends with -1.
  Array<Index> first_pairs_;
  std::vector<Index> next_pairs_, distinct_candidates_;
  std::vector<Key> keys_;
};

MatrixView<Key> CandidateScorer::score_batch(std::span<const Index> points,
                                             MatrixView<const Index> candidates) {
  const auto list_size = static_cast<std::uint32_t>(candidates.columns);
  const size_t pair_count = points.size() * list_size;
  keys_.resize(pair_count), next_pairs_.resize(pair_count);
  distinct_candidates_.resize(pair_count + 1);
  size_t distinct_count = 0;
  for (size_t pair = 0; pair < pair_count; ++pair) {
    const Index candidate = distinct_candidates_[distinct_count] = candidates.data[pair];
    next_pairs_[pair] = std::exchange(first_pairs_[candidate], static_cast<Index>(pair));
    distinct_count += next_pairs_[pair] < 0;
  }
  for (size_t i = 0; i < points.size(); ++i) {
    if (i + 1 < points.size()) space_.prefetch_values(points[i + 1]);
    space_.read(points[i], values_[i]);
  }
  float* const buffer = values_[values_.rows - 1];
  for (size_t i = 0; i < distinct_count; ++i) {
    if (i + 2 < distinct_count) space_.prefetch_values(distinct_candidates_[i + 2]);
    const Index candidate = distinct_candidates_[i];
    space_.read(candidate, buffer);
    for (Index pair = std::exchange(first_pairs_[candidate], -1); pair >= 0;
         pair = next_pairs_[pair]) {
      const float* const values = values_[static_cast<std::uint32_t>(pair) / list_size];
      keys_[pair] = make_key(compute_squared_distance(values, buffer, values_.columns), candidate);
    }
  }
  // The code scores have nearly sorted the lists, so an insertion sort is the fastest.
  const MatrixView<Key> lists{keys_.data(), points.size(), list_size};
  for (size_t i = 0; i < lists.rows; ++i) {
    for (Key* next = lists[i] + 1; next < lists[i + 1]; ++next) {
      const Key key = *next;
      Key* slot = next;
      for (; slot > lists[i] && slot[-1] > key; --slot) *slot = slot[-1];
      *slot = key;
    }
  }
  return lists;
}

}  // namespace

void score_candidates(Context& context, const ByteSpace& space, std::span<const Index> points,
                      MatrixView<const Index> candidates,
                      const std::function<void(size_t, std::span<Key>)>& consume) {
  const size_t row_bytes = space.rows().padded_columns() * sizeof(float);
  const size_t batch_size =
      std::clamp<size_t>(kBatchBytes / row_bytes, 1, ceil_div(points.size(), 32));
  PerWorker<CandidateScorer> scorers(context);
  parallel_for(context, points.size(), batch_size, [&](Chunk chunk) {
    const MatrixView<Key> keys =
        scorers.get(chunk, space, batch_size)
            .score_batch(points.subspan(chunk.begin, chunk.end - chunk.begin),
                         candidates.slice(chunk.begin, chunk.end));
    for (size_t i = 0; i < keys.rows; ++i) consume(chunk.begin + i, {keys[i], keys.columns});
  });
}

}  // namespace nearfield::neighbors
