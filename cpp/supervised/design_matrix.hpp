// The dense or sparse design matrix of a linear model, read in batches of rows.
#pragma once

#include <optional>

#include "base/parallel.hpp"
#include "linalg/row_blocks.hpp"

namespace nearfield::supervised {

// Each row is (input row - center) * scales, followed by the constant `bias`. Sparse rows are not
// centered. A model is a flat array of size() coefficients, indexed by get_index(). `input` and
// `center` must outlive the matrix.
class DesignMatrix {
 public:
  DesignMatrix(const linalg::Input& input, size_t output_count, const double* center,
               const double* scales, double bias);

  size_t row_count() const { return shape_.rows; }
  size_t column_count() const { return shape_.columns + 1; }
  size_t output_count() const { return output_count_; }
  size_t entry_count() const { return shape_.entries + shape_.rows; }
  bool is_sparse() const { return sparse_.has_value(); }

  // The layout follows the access pattern: a dense row multiplies all coefficients of one output,
  // and a sparse entry multiplies all coefficients of one column.
  size_t size() const { return output_count_ * padded_width_; }
  size_t get_index(size_t output, size_t column) const {
    return is_sparse() ? column * output_count_ + output : output * padded_width_ + column;
  }

  // Convert between the model layout and a column_count() x output_count() matrix.
  Array<double> pack(MatrixView<const double> coefficients) const;
  Matrix<double> unpack(std::span<const double> model) const;

  // Calls visit(column) for each stored column of `row`, including the bias column.
  template <class Visit>
  void for_each_column(Index row, const Visit& visit) const {
    if (!sparse_) {
      for (size_t j = 0; j < shape_.columns; ++j) visit(j);
    } else {
      for (Offset offset = sparse_->offsets[row]; offset < sparse_->offsets[row + 1]; ++offset) {
        visit(size_t(sparse_->indices[offset]));
      }
    }
    visit(shape_.columns);
  }

  // Prefetches the rows shortly after order[position], for a traversal in random order.
  void prefetch_rows(std::span<const Index> order, size_t position) const;

 private:
  friend class RowBatch;

  linalg::Shape shape_;
  size_t output_count_, padded_width_;
  double bias_;
  linalg::DenseInput dense_;
  linalg::RowTransform scaling_;
  std::optional<linalg::SparseInput> sparse_;
  Array<double> scaled_values_;
};

// One worker's current batch of rows of a design matrix.
class RowBatch {
 public:
  static constexpr size_t kDefaultCapacity = 32;

  explicit RowBatch(const DesignMatrix& design, size_t capacity = kDefaultCapacity);

  // `row_indices` must stay valid while the batch is in use.
  void load(std::span<const Index> row_indices);
  std::span<const Index> row_indices() const { return row_indices_; }

  // Indexed [output][i]. Each output is padded to a whole number of SIMD vectors.
  Matrix<double> values;

  // Sets `values` to the scores of the rows under `model`.
  void compute_scores(const double* model);

  // model[output] += values[output][i] * row i, for each output and row.
  void add_to(double* model);

  // Returns the squared L2 norm of the first row.
  double compute_squared_norm() const;

 private:
  const DesignMatrix& design_;
  std::span<const Index> row_indices_;
  Matrix<double> block_;  // the dense rows, or one sparse row's value for each output
};

// Returns the row_count() x output_count() scores, plus `intercepts`. If `design` is sparse and its
// bias is 0, `model` may omit the coefficients of the bias column.
Matrix<double> compute_linear_scores(Context& context, const DesignMatrix& design,
                                     const double* model, const double* intercepts);

// Kernels for multiple outputs. gather_sparse adds row * `model` to `out`, where `model` has
// out.size() values per column. scatter_sparse adds the outer product of the row and `factors` to
// `model`.
extern const Kernel<void(const linalg::SparseInput& rows, size_t row, const double* model,
                         std::span<double> out)>
    gather_sparse;
extern const Kernel<void(const linalg::SparseInput& rows, size_t row,
                         std::span<const double> factors, double* model)>
    scatter_sparse;

}  // namespace nearfield::supervised
