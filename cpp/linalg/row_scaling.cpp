#include "linalg/row_scaling.hpp"

#include <cmath>
#include <limits>
#include <stdexcept>
#include <string>

#include "base/random.hpp"

namespace nearfield::linalg {
namespace {

// The largest value is scaled to 2^30. Sums of squares then remain finite, and the squares of
// distances down to 2^-63 do not underflow.
constexpr int kMaxExponent = 30;

// Above this ratio of the largest to the median row magnitude, typical distances would underflow.
constexpr double kMaxMagnitudeRatio = 1e22;

// Above this scaled value, the squared distances of a query could overflow.
constexpr double kMaxQueryValue = 0x1p54;

// A row of smaller magnitude is treated as zero, so that the reciprocal is always finite.
constexpr double kMinMagnitude = 1e-290;

[[noreturn]] void throw_invalid_row(size_t row, const char* reason) {
  throw std::invalid_argument("row " + std::to_string(row) + " " + reason);
}

void check_range(std::span<const double> magnitudes, size_t largest_row) {
  std::vector<double> sample;
  for (const Index row : sample_rows_for_median(magnitudes.size())) {
    if (magnitudes[row] > 0) sample.push_back(magnitudes[row]);
  }
  if (!sample.empty() && magnitudes[largest_row] > kMaxMagnitudeRatio * compute_median(sample)) {
    throw_invalid_row(
        largest_row,
        "is over 1e22 times the median row magnitude, so other distances would underflow; if it "
        "contains a sentinel for missing values, remove or impute them");
  }
}

RowMap make_normalizing_map(const RowScaling::Row& row, double magnitude, RowNorm norm) {
  if (magnitude < kMinMagnitude) return {0, 0};
  const auto implicit_zero_count = static_cast<double>(row.implicit_zero_count);
  RowMap map{0, 1 / magnitude};
  if (norm == RowNorm::centered_unit_length) {
    // Shifting by one of the row's values makes the mean of a constant row exact.
    if (implicit_zero_count == 0)
      map.offset = std::visit([](auto row) { return double{row[0]}; }, row.values);
    const double column_count =
        implicit_zero_count + std::visit([](auto row) { return row.size(); }, row.values);
    map.offset += compute_row_sums(row.values, map).values / column_count * magnitude;
  }
  const double mapped_zero = map.offset * map.factor;
  const double squares =
      compute_row_sums(row.values, map).squares + implicit_zero_count * mapped_zero * mapped_zero;
  map.factor = squares > 0 ? map.factor / std::sqrt(squares) : 0;
  return map;
}

}  // namespace

Array<Index> sample_rows_for_median(size_t row_count) {
  return draw_stratified_sample(row_count, 63, Random(0));
}

double compute_median(std::span<double> values) {
  const auto middle = values.begin() + values.size() / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

RowScaling::RowScaling(Context& context, size_t rows, size_t grain,
                       const std::function<Row(size_t)>& get_row, RowNorm norm,
                       const RowScaling* fitted)
    : rows_(rows), norm_(norm) {
  Array<double> magnitudes(rows);
  if (norm != RowNorm::none) maps_ = Array<RowMap>(rows);
  parallel_for(context, rows, grain, [&](Chunk chunk) {
    for (size_t row_index = chunk.begin; row_index < chunk.end; ++row_index) {
      const Row row = get_row(row_index);
      magnitudes[row_index] = compute_max_magnitude(row.values);
      if (norm == RowNorm::none) continue;
      maps_[row_index] = make_normalizing_map(row, magnitudes[row_index], norm);
      if (!std::isfinite(maps_[row_index].offset + maps_[row_index].factor * 0x1p31))
        maps_[row_index] = {0, 0};
    }
  });
  const size_t largest_row =
      std::max_element(magnitudes.begin(), magnitudes.end()) - magnitudes.begin();
  if (std::isinf(magnitudes[largest_row])) {
    throw_invalid_row(largest_row, "contains NaN or infinity; remove or impute such values");
  }
  const double max_magnitude = norm == RowNorm::none ? magnitudes[largest_row] : 1;
  if (fitted != nullptr) {
    scale_ = fitted->scale_;
    if (max_magnitude * scale_ > kMaxQueryValue) {
      throw_invalid_row(
          largest_row,
          "is over 1e7 times the magnitude of any fitted row, so its distances would all be equal");
    }
    return;
  }
  if (norm == RowNorm::none) check_range(magnitudes, largest_row);
  if (max_magnitude > 0)
    scale_ = std::ldexp(1, kMaxExponent - std::ilogb(std::max(max_magnitude, kMinMagnitude)) - 1);
}

bool RowScaling::has_zero_norm_rows() const {
  return std::any_of(maps_.begin(), maps_.end(), [](RowMap map) { return map.factor == 0; });
}

}  // namespace nearfield::linalg
