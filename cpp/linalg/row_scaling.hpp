// Normalization and scaling of dense or sparse rows, so that float32 can represent their distances.
#pragma once

#include <functional>

#include "linalg/stored_rows.hpp"

namespace nearfield::linalg {

// A row whose norm is zero cannot be normalized. It maps to an extra axis, orthogonal to all
// others.
enum class RowNorm { none, unit_length, centered_unit_length };

struct RowMap {
  double offset = 0, factor = 1;

  double operator()(double value) const { return (value - offset) * factor; }
};

// The normalization of each row, and a global power of two that scales the largest value to about
// 2^30.
class RowScaling {
 public:
  // The stored values of a row, and the number of zeros that are not stored.
  struct Row {
    RowValues values;
    size_t implicit_zero_count = 0;
  };

  // If `fitted` is not null, the rows are queries and use its power of two. Throws invalid_argument
  // with the row index if a value is not finite or is out of range.
  RowScaling(Context& context, size_t rows, size_t grain, const std::function<Row(size_t)>& get_row,
             RowNorm norm, const RowScaling* fitted = nullptr);

  size_t rows() const { return rows_; }
  RowNorm norm() const { return norm_; }
  double scale() const { return scale_; }

  // Includes the power of two. The factor is 0 for a row of zero norm.
  RowMap map(size_t row) const {
    if (norm_ == RowNorm::none) return {0, scale_};
    return {maps_[row].offset, maps_[row].factor * scale_};
  }
  void prefetch_map(size_t row) const {
    if (norm_ != RowNorm::none) prefetch(&maps_[row]);
  }
  bool has_zero_norm(size_t row) const { return map(row).factor == 0; }
  bool has_zero_norm_rows() const;

 private:
  size_t rows_;
  RowNorm norm_;
  Array<RowMap> maps_;  // empty under RowNorm::none
  double scale_ = 1;
};

// Returns the indices of the rows from which medians are estimated.
Array<Index> sample_rows_for_median(size_t row_count);
double compute_median(std::span<double> values);

// Returns the largest absolute value in `row`, to 6 digits, or infinity if any value is not finite.
extern const Kernel<double(const RowValues& row)> compute_max_magnitude;

// The sums of a row's mapped values, and of their squares.
struct RowSums {
  double values = 0, squares = 0;
};
extern const Kernel<RowSums(const RowValues& row, RowMap map)> compute_row_sums;

// out = map(row) - shift.
extern const Kernel<void(const RowValues& row, RowMap map, const double* shift, float* out)>
    convert_row;

}  // namespace nearfield::linalg
