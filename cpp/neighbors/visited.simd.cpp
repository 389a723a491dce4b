#include "neighbors/visited.hpp"

#include "base/simd.hpp"

namespace nearfield::neighbors {
NEARFIELD_KERNELS_BEGIN

// Most points are already in the set. A read-only vectorized pass filters them out, which avoids
// the store-to-load dependencies of setting bits one at a time.
Index* insert_unvisited(MatrixView<const Index> table, std::span<const Index> rows,
                        std::uint32_t* bits, Index* end) {
  constexpr size_t kBatchSize = 128;
  Index pending[kBatchSize + 2 * kWidth];
  size_t pending_count = 0;
  const auto insert_pending = [&] {
    for (const std::uint32_t point : std::span(pending, pending_count)) {
      const std::uint32_t word = bits[point / 32];
      bits[point / 32] = word | 1u << point % 32;
      *end = static_cast<Index>(point);
      end += ~word >> point % 32 & 1;
    }
    pending_count = 0;
  };
  for (size_t row_index = 0; row_index < rows.size(); ++row_index) {
    if (row_index + 8 < rows.size()) {
      __builtin_prefetch(table[rows[row_index + 8]]);
      __builtin_prefetch(table[rows[row_index + 8]] + table.columns - 1);
    }
    const Index* const points = table[rows[row_index]];
    size_t i = 0;
    for (; i + kWidth <= table.columns; i += kWidth) {
      pending_count += store_selected(pending + pending_count, load<Ints>(points + i),
                                      find_unset_bits(bits, points + i));
      if (pending_count >= kBatchSize) insert_pending();
    }
    for (; i < table.columns; ++i) {
      const auto point = static_cast<std::uint32_t>(points[i]);
      pending[pending_count] = points[i];
      pending_count += ~bits[point / 32] >> point % 32 & 1;
    }
    if (pending_count >= kBatchSize) insert_pending();
  }
  insert_pending();
  return end;
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(insert_unvisited)
}  // namespace nearfield::neighbors
