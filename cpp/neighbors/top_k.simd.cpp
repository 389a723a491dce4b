#include "neighbors/top_k.hpp"

#include "base/simd.hpp"

namespace nearfield::neighbors {
NEARFIELD_KERNELS_BEGIN

void run_network(std::span<const Comparator> network, Key* rows) {
  for (const Comparator comparator : network) {
    Key* const low = rows + comparator.low * kLanes;
    Key* const high = rows + comparator.high * kLanes;
    for (size_t lane = 0; lane < kLanes; lane += kWidth / 2) {
      const auto a = load<Doubles>(low + lane), b = load<Doubles>(high + lane);
      store(low + lane, min(a, b));
      store(high + lane, max(a, b));
    }
  }
}

void clear_unused_rows(Key* rows, size_t depth, const std::uint32_t* used_counts) {
  for (size_t lane = 0; lane < kLanes; lane += kWidth / 2) {
    Doubles remaining_counts = {};
    for (size_t i = 0; i < kWidth / 2; ++i) remaining_counts[i] = used_counts[lane + i];
    for (Key* keys = rows + lane; keys < rows + depth * kLanes;
         keys += kLanes, remaining_counts -= 1) {
      store(keys, remaining_counts > 0 ? load<Doubles>(keys) : kEmptyKey - Doubles{});
    }
  }
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(clear_unused_rows)
NEARFIELD_EXPORT(run_network)
}  // namespace nearfield::neighbors
