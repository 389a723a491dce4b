#include "linalg/byte_tile.hpp"

#include <cstring>
#include <numeric>

namespace nearfield::linalg {

void BytePanels::set_column(size_t column, const std::int8_t* values) {
  std::int8_t* const lane = panels_[column / kLanes] + 4 * (column % kLanes);
  const size_t value_count = depth();
  for (size_t offset = 0; offset < value_count; offset += 4)
    std::memcpy(lane + offset * kLanes, values + offset, 4);
  sums_[column] = std::accumulate(values, values + value_count, std::int32_t{0});
}

void BlockPanels::set_column(size_t column, const std::int8_t* values) {
  BytePanels::set_column(column, values);
  for (size_t block = 0; block < half_sums_.rows; ++block, values += kBlockDepth) {
    std::int16_t sums[2] = {};
    for (size_t offset = 0; offset < kBlockDepth; offset += 4) {
      sums[0] += values[offset] + values[offset + 1];
      sums[1] += values[offset + 2] + values[offset + 3];
    }
    std::copy_n(sums, 2, half_sums_[block] + 2 * column);
  }
}

}  // namespace nearfield::linalg
