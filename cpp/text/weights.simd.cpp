#include "text/weights.hpp"

#include <bit>

#include "base/simd.hpp"

namespace nearfield::text {
NEARFIELD_KERNELS_BEGIN

// Uncorrelated deltas should be summed, as if applied sequentially. Correlated deltas repeat the
// same correction, so their sum would overshoot. Scaling the sum by Σ|delta|² / |Σ delta|² sums the
// former and averages the latter.
void merge_row(float* row, const float* const* copies, size_t copy_count, size_t width,
               float* total_delta) {
  Floats sum_of_squares{}, square_of_sum{};
  for (size_t column = 0; column < width; column += kWidth) {
    const Floats old_values = load(row + column);
    Floats delta_sum{};
    for (size_t i = 0; i < copy_count; ++i) {
      const Floats delta = load(copies[i] + column) - old_values;
      delta_sum += delta;
      sum_of_squares += delta * delta;
    }
    square_of_sum += delta_sum * delta_sum;
    store(total_delta + column, delta_sum);
  }
  const float scale =
      sum(square_of_sum) > sum(sum_of_squares) ? sum(sum_of_squares) / sum(square_of_sum) : 1;
  for (size_t column = 0; column < width; column += kWidth) {
    store(row + column, load(row + column) + scale * load(total_delta + column));
  }
}

void merge_shard_buffer(WeightTable& table, size_t shard) {
  constexpr size_t kPrefetchDistance = 6;
  const size_t width = table.values.columns;
  const std::span<const Index> written_rows = table.shard_buffers[shard].written_rows();

  // A row is assigned to its first writer in cyclic order from shard (row % shard count), which
  // balances frequently written rows across the shards.
  std::vector<std::pair<Index, std::uint64_t>> assigned_rows(written_rows.size());
  size_t assigned_count = 0;
  for (const Index row : written_rows) {
    const std::uint64_t writer_mask = __atomic_load_n(&table.writer_masks[row], __ATOMIC_RELAXED);
    const int first_shard =
        static_cast<int>(std::uint32_t(row) % std::uint32_t(table.shard_buffers.size()));
    assigned_rows[assigned_count] = {row, writer_mask};
    assigned_count +=
        writer_mask &&
        (first_shard + std::countr_zero(std::rotr(writer_mask, first_shard))) % 64 == int(shard);
  }

  Array<float> total_delta(width);
  for (size_t i = 0; i < assigned_count; ++i) {
    if (i + kPrefetchDistance < assigned_count) {
      const auto [row, writer_mask] = assigned_rows[i + kPrefetchDistance];
      prefetch(table.values[row], width);
      for (auto remaining_mask = writer_mask; remaining_mask;
           remaining_mask &= remaining_mask - 1) {
        table.shard_buffers[std::countr_zero(remaining_mask)].prefetch_row(row);
      }
    }
    const auto [row, writer_mask] = assigned_rows[i];
    __atomic_store_n(&table.writer_masks[row], 0, __ATOMIC_RELAXED);
    const float* copies[kMaxShardCount];
    size_t copy_count = 0;
    for (auto remaining_mask = writer_mask; remaining_mask; remaining_mask &= remaining_mask - 1) {
      copies[copy_count++] = table.shard_buffers[std::countr_zero(remaining_mask)].get_row(row);
    }
    if (copy_count == 1) {
      std::copy_n(copies[0], width, table.values[row]);
    } else {
      merge_row(table.values[row], copies, copy_count, width, total_delta.data());
    }
  }
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(merge_shard_buffer)
}  // namespace nearfield::text
