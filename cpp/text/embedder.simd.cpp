#include "text/embedder.hpp"

#include "text/update.simd.hpp"

namespace nearfield::text {
NEARFIELD_KERNELS_BEGIN

void average_bags(const Embedder& embedder, std::span<Index> features,
                  std::span<const size_t> bag_ends, MatrixView<float> means) {
  constexpr size_t kPrefetchDistance = 16;
  const size_t width = embedder.table.columns;
  for (Index& feature : features) feature = embedder.feature_rows[feature];
  const auto prefetch_row = [&](size_t offset) {
    if (offset >= features.size()) return;
    const float* const row = embedder.table[std::max(features[offset], 0)];
    prefetch(row, width);
    prefetch(row + width - 1);  // rows may not be aligned to cache lines
  };
  std::vector<const float*> rows;
  for (size_t bag = 0, offset = 0; bag < bag_ends.size(); ++bag) {
    rows.resize(bag_ends[bag] - offset);
    size_t row_count = 0;
    for (; offset < bag_ends[bag]; ++offset) {
      prefetch_row(offset + kPrefetchDistance);
      rows[row_count] = embedder.table[std::max(features[offset], 0)];
      row_count += features[offset] != kNone;
    }
    const float weight = 1.0f / std::max<size_t>(1, embedder.is_pruned ? row_count : rows.size());
    compute_weighted_sum(rows.data(), row_count, width, means[bag], [=](size_t) { return weight; });
  }
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(average_bags)
}  // namespace nearfield::text
