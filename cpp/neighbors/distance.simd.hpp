// The float32 score of two dense points, for the kernels that first compare quantized codes.
#pragma once

#include "base/simd.hpp"
#include "neighbors/tile.hpp"

namespace nearfield::neighbors {
NEARFIELD_KERNELS_BEGIN

// Returns the same bits if `left` and `right` are swapped.
template <Norm norm>
inline float compute_pair_score(const float* left, const float* right, size_t padded_dimensions) {
  Floats sums[kVectors] = {};
  for (size_t j = 0; j < padded_dimensions; j += kLanes) {
    for (size_t v = 0; v < kVectors; ++v) {
      const Floats difference = load(left + j + v * kWidth) - load(right + j + v * kWidth);
      sums[v] += norm == Norm::l2 ? difference * difference : abs(difference);
    }
  }
  for (size_t v = 1; v < kVectors; ++v) sums[0] += sums[v];
  return sum(sums[0]);
}

// The hardware prefetcher loads the rest of a long row after its first cache lines.
inline void prefetch_row(const void* row, size_t byte_count) {
  prefetch(static_cast<const char*>(row), std::min<size_t>(byte_count, 256));
}

NEARFIELD_KERNELS_END
}  // namespace nearfield::neighbors
