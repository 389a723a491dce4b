// Conversion of sparse input rows to well-conditioned sparse float32.
#pragma once

#include <memory>

#include "linalg/row_scaling.hpp"

namespace nearfield::linalg {

// A CSR matrix with ascending column indices in each row.
struct SparseInput {
  std::span<const Offset> offsets;
  const Index* indices;
  const double* values;
  size_t columns;

  size_t rows() const { return offsets.size() - 1; }
};

// The sparse counterpart of StandardizedRows. To preserve sparsity, a column is centered only if it
// is stored in nearly every row, and each row's mean is stored separately instead of being
// subtracted.
class SparseRows {
 public:
  SparseRows(Context& context, const SparseInput& input, RowNorm norm);

  // Converts query rows with the columns, center and scale of `fitted`.
  SparseRows(Context& context, const SparseInput& input, const SparseRows& fitted);

  size_t rows() const { return scaling_.rows(); }
  const RowScaling& scaling() const { return scaling_; }

  // Column indices ascend within a row. Two columns follow those of the input: the axis of
  // zero-norm rows, and one for all query entries whose column no fitted row uses.
  SparseView matrix() const { return matrix_.view(); }
  size_t columns() const;

  // The row's component along the unit vector of equal entries, or 0 unless the norm is
  // centered_unit_length. The squared distance between two centered rows is that between their
  // entries minus the squared difference of their mean components.
  float mean_component(size_t row) const { return mean_components_[row]; }

 private:
  struct ColumnMapping;

  void convert_input(Context& context, const SparseInput& input);

  RowScaling scaling_;
  std::shared_ptr<const ColumnMapping> column_mapping_;
  Sparse matrix_;
  Array<float> mean_components_;
};

}  // namespace nearfield::linalg
