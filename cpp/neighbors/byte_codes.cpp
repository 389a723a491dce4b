#include "neighbors/byte_codes.hpp"

namespace nearfield::neighbors {

CodePanels::CodePanels(size_t capacity, const ByteCodes& source)
    : source(source),
      points(capacity, -1),
      scales(capacity, 0),
      lengths(capacity, 0),
      errors(capacity, 0),
      panels_(capacity, source.depth),
      buffer_(source.codes.columns),
      products_(kMaxRowCount * capacity) {}

void CodePanels::load(std::span<const Index> new_points) {
  count = new_points.size();
  for (size_t column = 0; column < count; ++column) {
    const Index point = points[column] = new_points[column];
    panels_.set_column(column, make_code_column(source, point, buffer_.data()).values.data());
    scales[column] = source.factors[point].scale;
    lengths[column] = source.factors[point].length;
    errors[column] = source.factors[point].error;
  }
}

MatrixView<const std::int32_t> CodePanels::multiply(const ByteCodes& codes,
                                                    std::span<const Index> row_points,
                                                    std::int32_t* buffer) const {
  const std::uint8_t* rows[kMaxRowCount];
  std::ranges::transform(row_points, rows, [&](Index point) { return codes.codes[point]; });
  const MatrixView<std::int32_t> products{buffer, row_points.size(), round_up(count, kLanes)};
  linalg::multiply_panels({{rows, row_points.size()}, kCodeZeroPoint, true}, panels_, products);
  return products;
}

}  // namespace nearfield::neighbors
