#include "linalg/row_scaling.hpp"

#include <bit>

#include "base/simd.hpp"

namespace nearfield::linalg {
NEARFIELD_KERNELS_BEGIN
namespace {

// Absolute values have the order of their bit patterns, with NaN last, and an integer maximum
// vectorizes.
double find_max_magnitude(std::span<const double> row) {
  std::int32_t max_bits = 0;
  for (const double value : row) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    max_bits = std::max(max_bits, static_cast<std::int32_t>(bits >> 32) & 0x7fffffff);
  }
  return std::bit_cast<double>(static_cast<std::uint64_t>(std::min(max_bits, 0x7ff00000)) << 32);
}

double find_max_magnitude(std::span<const float> row) {
  std::int32_t max_bits = 0;
  for (const float value : row)
    max_bits = std::max(max_bits, std::bit_cast<std::int32_t>(value) & 0x7fffffff);
  const double max_magnitude = std::bit_cast<float>(max_bits);
  return find_max_magnitude(std::span(&max_magnitude, 1));
}

template <class T>
RowSums sum_mapped_values(std::span<const T> row, RowMap map) {
  double values[kLanes] = {}, squares[kLanes] = {};
  size_t j = 0;
  for (; j + kLanes <= row.size(); j += kLanes) {
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const double x = map(row[j + lane]);
      values[lane] += x, squares[lane] += x * x;
    }
  }
  RowSums total;
  for (; j < row.size(); ++j)
    total.values += map(row[j]), total.squares += map(row[j]) * map(row[j]);
  for (size_t lane = 0; lane < kLanes; ++lane) {
    total.values += values[lane], total.squares += squares[lane];
  }
  return total;
}

template <class T>
void convert_values(std::span<const T> row, RowMap map, const double* shift,
                    float* __restrict out) {
  for (size_t j = 0; j < row.size(); ++j) out[j] = static_cast<float>(map(row[j]) - shift[j]);
}

}  // namespace

double compute_max_magnitude(const RowValues& row) {
  return std::visit([](auto values) { return find_max_magnitude(values); }, row);
}

RowSums compute_row_sums(const RowValues& row, RowMap map) {
  return std::visit([&](auto values) { return sum_mapped_values(values, map); }, row);
}

void convert_row(const RowValues& row, RowMap map, const double* shift, float* out) {
  std::visit([&](auto values) { convert_values(values, map, shift, out); }, row);
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(compute_max_magnitude)
NEARFIELD_EXPORT(compute_row_sums)
NEARFIELD_EXPORT(convert_row)
}  // namespace nearfield::linalg
