// Keyed random streams, whose values do not depend on thread scheduling.
#pragma once

#include <cmath>
#include <cstdint>

#include "base/array.hpp"

namespace nearfield {

// The SplitMix64 finalizer: a bijection in which every input bit affects every output bit.
constexpr std::uint64_t mix_bits(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// A SplitMix64 stream keyed by (seed, step, item). Construction costs a few multiplications, so
// each row or node can have a separate stream.
class Random {
 public:
  explicit constexpr Random(std::uint64_t seed, std::uint64_t step = 0, std::uint64_t item = 0)
      : state_(mix_bits(mix_bits(mix_bits(seed + kGamma) + step) + item)) {}

  constexpr std::uint64_t next_bits() { return mix_bits(state_ += kGamma); }

  // Uniform on [0, bound).
  constexpr size_t next_below(size_t bound) {
    return static_cast<size_t>(static_cast<__uint128_t>(next_bits()) * bound >> 64);
  }

  // Uniform on [0, 1).
  constexpr float uniform() { return static_cast<float>(next_bits() >> 40) * 0x1p-24f; }

 private:
  static constexpr std::uint64_t kGamma = 0x9e3779b97f4a7c15;
  std::uint64_t state_;
};

// Fisher-Yates shuffle. The output of std::shuffle differs between standard libraries.
template <class T>
void shuffle(std::span<T> items, Random& random) {
  for (size_t remaining = items.size(); remaining > 1; --remaining)
    std::swap(items[remaining - 1], items[random.next_below(remaining)]);
}

// Returns min(sample_size, row_count) distinct row indices in ascending order, one from each of
// that many equal intervals.
inline Array<Index> draw_stratified_sample(size_t row_count, size_t sample_size, Random random) {
  Array<Index> rows(std::min(sample_size, row_count));
  for (size_t i = 0; i < rows.size(); ++i) {
    const size_t begin = i * row_count / rows.size();
    const size_t end = (i + 1) * row_count / rows.size();
    rows[i] = static_cast<Index>(begin + random.next_below(end - begin));
  }
  return rows;
}

}  // namespace nearfield
