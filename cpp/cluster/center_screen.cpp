#include "cluster/center_screen.hpp"

#include <cmath>
#include <numeric>

namespace nearfield::cluster {

// With fewer centers, the group bounds already skip most blocks, and those of the codes are looser.
bool CenterScreen::is_worthwhile(const Rows& rows, size_t center_count) {
  return center_count >= 1000 && rows.row_count >= center_count && rows.column_count >= 192 &&
         rows.column_count <= linalg::kMaxByteDepth && rows.values_per_row >= rows.column_count;
}

CenterScreen::CenterScreen(Context& context, const Rows& rows, MatrixView<const double> centers)
    : origin_(rows.column_count),
      row_codes_(rows.row_count, round_up(rows.column_count, kLanes)),
      center_codes_(centers.rows, row_codes_.depth) {
  const Array<Index> sample = linalg::sample_rows_for_median(centers.rows);
  std::vector<double> values(sample.size());
  for (size_t column = 0; column < origin_.size(); ++column) {
    for (size_t i = 0; i < sample.size(); ++i) values[i] = centers[sample[i]][column];
    origin_[column] = linalg::compute_median(values);
    for (const double value : values) unit_ = std::max(unit_, std::abs(value - origin_[column]));
  }
  unit_ = std::clamp(unit_, 0x1p-400, 0x1p400);
  for (size_t first = 0; first < centers.rows; first += kLanes)
    blocks_.emplace_back(kLanes, center_codes_);
  parallel_for(context, rows.row_count, compute_grain(rows.column_count), [&](Chunk chunk) {
    Array<double> row_values(rows.column_count);
    Array<float> buffer(row_codes_.depth);
    for (size_t row = chunk.begin; row < chunk.end; ++row) {
      std::ranges::fill(row_values, 0.0);
      rows.add_scaled_row(row, 1, row_values.data());
      encode(row_values.data(), buffer, row_codes_, row);
    }
  });
}

// Clamping, which keeps the codes' lengths finite, increases no distance.
void CenterScreen::encode(const double* values, std::span<float> buffer,
                          neighbors::ByteCodes& codes, size_t index) const {
  const double factor = 1 / unit_;
  for (size_t j = 0; j < origin_.size(); ++j)
    buffer[j] = static_cast<float>(std::clamp((values[j] - origin_[j]) * factor, -0x1p40, 0x1p40));
  std::fill(buffer.begin() + origin_.size(), buffer.end(), 0.0f);
  neighbors::rotate_row(buffer);
  neighbors::encode_row(buffer.data(), codes, index);
  codes.factors[index].error += 0x1p-50f;  // for underflow
}

void CenterScreen::set_block(size_t block, MatrixView<const double> centers,
                             std::span<const Index> indices) {
  Array<float> buffer(center_codes_.depth);
  for (const Index center : indices) {
    encode(centers[center], buffer, center_codes_, center);
    // The exact kernel rounds a center to the rows' type.
    const double squared_norm =
        std::transform_reduce(centers[center], centers[center + 1], centers[center], 0.0);
    center_codes_.factors[center].error +=
        static_cast<float>(std::min(2e-7 * std::sqrt(squared_norm) / unit_, 0x1p60));
  }
  blocks_[block].load(indices);
}

void CenterScreen::bound_distances(std::span<const Index> row_indices, size_t block,
                                   double* out) const {
  bound_code_distances(row_codes_, row_indices, blocks_[block], unit_ * unit_, out);
}

}  // namespace nearfield::cluster
