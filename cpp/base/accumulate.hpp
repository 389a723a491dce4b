// Parallel reduction of arrays. The result is bitwise independent of the thread count.
#pragma once

#include <bit>

#include "base/parallel.hpp"

namespace nearfield {

inline constexpr size_t kMaxPartialSums = 32;

// Sets `total` to the sum of what body(Chunk, double* sums) adds for each chunk of [0, item_count).
// Each chunk allocates an array of the size of `total`, so the chunk count is proportional to
// `work` (in multiply-adds). Chunks are long, so `body` must call Context::checkpoint.
template <class Body>
void parallel_accumulate(Context& context, size_t item_count, size_t work, std::span<double> total,
                         const Body& body) {
  constexpr size_t kMaxBufferedValues = size_t{1} << 25;
  const size_t size = total.size(),
               max_parts = std::clamp<size_t>(kMaxBufferedValues / size, 2, kMaxPartialSums);
  const size_t part_count = std::clamp<size_t>(work / (8 * size + (1 << 18)), 1, max_parts);
  const size_t grain = std::max<size_t>(1, ceil_div(item_count, std::bit_floor(part_count)));
  std::fill(total.begin(), total.end(), 0.0);
  if (item_count == 0) return;
  Matrix<double> partial_sums(ceil_div(item_count, grain) - 1, round_up(size, kLanes));
  parallel_for(context, item_count, grain, [&](Chunk chunk) {
    if (chunk.index > 0) std::fill_n(partial_sums[chunk.index - 1], size, 0.0);
    body(chunk, chunk.index > 0 ? partial_sums[chunk.index - 1] : total.data());
  });
  parallel_for(context, size, compute_grain(partial_sums.rows), [&](Chunk chunk) {
    for (size_t part = 0; part < partial_sums.rows; ++part) {
      for (size_t i = chunk.begin; i < chunk.end; ++i) total[i] += partial_sums[part][i];
    }
  });
}

}  // namespace nearfield
