// Top-k selection for kLanes lists in parallel, with a sorting network.
#pragma once

#include <array>
#include <bit>
#include <limits>
#include <vector>

#include "base/array.hpp"
#include "base/dispatch.hpp"

namespace nearfield::neighbors {

// A non-negative score in the high 32 bits and an index in the low 32 bits, reinterpreted as a
// double. Keys order by score and then by index, and every instruction set has a vector minimum and
// maximum for doubles.
using Key = double;

// Prevents the keys of zero scores from being subnormal, since some programs flush those to zero.
inline constexpr std::uint64_t kKeyBias = std::uint64_t{1} << 52;

constexpr Key make_key(float score, Index index) {
  const std::uint64_t high = std::bit_cast<std::uint32_t>(score);
  return std::bit_cast<Key>((high << 32 | static_cast<std::uint32_t>(index)) + kKeyBias);
}
constexpr Index get_key_index(Key key) {
  return static_cast<Index>(std::bit_cast<std::uint64_t>(key));
}
constexpr float get_key_score(Key key) {
  const std::uint64_t bits = std::bit_cast<std::uint64_t>(key) - kKeyBias;
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits >> 32));
}
inline constexpr Key kEmptyKey = make_key(std::numeric_limits<float>::infinity(), -1);

// Leaves the smaller key of each lane in row `low`, and the larger in row `high`.
struct Comparator {
  std::uint32_t low, high;
};
extern const Kernel<void(std::span<const Comparator> network, Key* rows)> run_network;

// Writes kEmptyKey in each lane from row used_counts[lane] up to row `depth`.
extern const Kernel<void(Key* rows, size_t depth, const std::uint32_t* used_counts)>
    clear_unused_rows;

// Keeps the k smallest keys pushed to each lane, sorted. Pushed keys are buffered in rows after the
// lists, and one pass of a branch-free network merges them into all lists.
class TopKSelector {
 public:
  explicit TopKSelector(size_t k);

  size_t k() const { return k_; }

  // Starts from `row_count` sorted rows in the layout of rows(), and fills the rest with kEmptyKey.
  void reset(const Key* rows = nullptr, size_t row_count = 0);

  // `key` must not already be in the lane.
  void push(size_t lane, Key key) {
    rows_[k_ + pending_counts_[lane]][lane] = key;
    pending_counts_[lane] += key < rows_[k_ - 1][lane];
    if (pending_counts_[lane] == batch_size_) merge();
  }

  // Merges the pending keys. The accessors below show the lists as of the last merge.
  void merge();
  Key at(size_t rank, size_t lane) const { return rows_[rank][lane]; }
  const Key* rows() const { return rows_[0]; }
  float worst_score(size_t lane) const { return get_key_score(at(k_ - 1, lane)); }

  // Changes whenever the lists may have, so that a caller knows when to refresh its bounds.
  size_t version() const { return version_; }

 private:
  size_t k_;
  std::uint32_t batch_size_;
  size_t version_ = 0;
  std::array<std::uint32_t, kLanes> pending_counts_{};
  Matrix<Key> rows_;
  std::vector<std::vector<Comparator>> networks_;  // entry j merges 2^j pending rows
};

}  // namespace nearfield::neighbors
