// The nearest points by code score, in lists that all threads update.
//
// A list holds the smallest distinct keys among all that were inserted. It therefore does not
// depend on the order of insertion or on the thread count.
#pragma once

#include <atomic>
#include <thread>

#include "neighbors/byte_codes.hpp"

namespace nearfield::neighbors {

class CandidateLists {
 public:
  // The keys of a list fill whole vectors at every SIMD level.
  static constexpr size_t kSizeMultiple = 8;

  // `list_size` must be a multiple of kSizeMultiple. Each list must first be cleared or assigned.
  CandidateLists(size_t point_count, size_t list_size)
      : keys_(point_count, list_size), states_(std::make_unique<State[]>(point_count)) {}

  // These accessors must not run concurrently with insertions.
  size_t query_count() const { return keys_.rows; }
  size_t k() const { return keys_.columns; }
  Key at(size_t point, size_t rank) const { return keys_[point][rank]; }
  std::span<const Key> get_list(size_t point) const { return {keys_[point], k()}; }
  void clear() {
    for (size_t point = 0; point < keys_.rows; ++point) {
      std::fill_n(keys_[point], k(), kEmptyKey);
      unlock(point);
    }
  }
  void assign(size_t point, const TopKSelector& top_k, size_t lane) {
    lock(point);
    for (size_t rank = 0; rank < k(); ++rank) keys_[point][rank] = top_k.at(rank, lane);
    unlock(point);
  }

  // No key with a higher score can enter the list. The bound only decreases.
  float get_bound(size_t point) const {
    return states_[point].bound.load(std::memory_order_relaxed);
  }
  void prefetch_bound(size_t point) const { prefetch(&states_[point]); }
  void prefetch_list(size_t point) const { prefetch<true>(keys_[point], k()); }

  // Returns the sorted keys of `point`, which only the caller may access until unlock().
  Key* lock(size_t point) {
    while (states_[point].is_locked.exchange(true, std::memory_order_acquire))
      std::this_thread::yield();
    return keys_[point];
  }
  void unlock(size_t point) {
    states_[point].bound.store(get_key_score(keys_[point][k() - 1]), std::memory_order_relaxed);
    states_[point].is_locked.store(false, std::memory_order_release);
  }

 private:
  struct State {
    std::atomic<float> bound;
    std::atomic<bool> is_locked;
  };

  Matrix<Key> keys_;
  std::unique_ptr<State[]> states_;
};

// Scores points[i] of `codes` against all `columns`, of which there are at most kMaxJoinColumns,
// and updates list list_indices[i]. If `codes` is columns.source, it updates the columns' lists
// too.
inline constexpr size_t kMaxJoinColumns = 512;
extern const Kernel<void(const ByteCodes& codes, std::span<const Index> points,
                         const Index* list_indices, CodePanels& columns, CandidateLists& lists)>
    join_with_panels;

// Inserts `candidates`, with their code scores, into the list of `point`.
extern const Kernel<void(Index point, std::span<const Index> candidates, const float* scores,
                         CandidateLists& lists)>
    insert_candidates;

// Inserts the pair of `point` and each of `others`, with its code score, into the lists of both.
extern const Kernel<void(Index point, std::span<const Index> others, const float* scores,
                         CandidateLists& lists)>
    insert_pairs;

}  // namespace nearfield::neighbors
