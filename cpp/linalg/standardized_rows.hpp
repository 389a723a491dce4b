// On-demand conversion of dense input rows to well-conditioned float32, without a copy of the
// input.
#pragma once

#include <vector>

#include "linalg/row_scaling.hpp"

namespace nearfield::linalg {

// Subtracts each column's median and scales by one power of two, in float64, before rounding.
// Distance ratios are preserved under any offset or scale that the input type resolves, and an
// outlier does not reduce the precision of other rows. The input must outlive this object.
class StandardizedRows {
 public:
  // Throws invalid_argument with the row index if a value is not finite or is out of range.
  StandardizedRows(Context& context, StoredRows input, RowNorm norm);

  // Converts query rows, which must have the same column count, with the center and scale of
  // `fitted`.
  StandardizedRows(Context& context, StoredRows input, const StandardizedRows& fitted);

  size_t rows() const { return scaling_.rows(); }
  size_t columns() const { return center_.size(); }
  size_t padded_columns() const { return round_up(columns(), kLanes); }
  const RowScaling& scaling() const { return scaling_; }

  // Writes padded_columns() values.
  void read(size_t row, float* out) const;

  // Prefetches the start of a row. The hardware prefetcher loads the rest of a long one.
  void prefetch_row(size_t row) const;

  // Writes the row without centering or rounding, followed by the axis of zero-norm rows, even if
  // columns() excludes that axis.
  void read_float64(size_t row, std::vector<double>& out) const;

 private:
  void compute_center(Context& context);

  StoredRows input_;
  RowScaling scaling_;
  std::vector<double> center_;
};

}  // namespace nearfield::linalg
