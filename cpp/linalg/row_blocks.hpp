// Cache-sized blocks of centered and scaled dense input rows, and products of such blocks.
//
// A block's columns are padded with zeros to a multiple of kPadding.
#pragma once

#include "base/dispatch.hpp"
#include "linalg/sparse_rows.hpp"
#include "linalg/standardized_rows.hpp"

namespace nearfield::linalg {

using DenseInput = std::variant<MatrixView<const float>, MatrixView<const double>>;
using Input = std::variant<DenseInput, SparseInput>;
using Block = std::variant<MatrixView<float>, MatrixView<double>>;

inline constexpr size_t kPadding = 8;

struct Shape {
  size_t rows, columns;
  size_t entries;  // the number of stored values
};
inline Shape get_shape(const Input& input) {
  if (const auto* sparse = std::get_if<SparseInput>(&input)) {
    return {sparse->rows(), sparse->columns, size_t(sparse->offsets.back())};
  }
  return std::visit(
      [](auto view) { return Shape{view.rows, view.columns, view.rows * view.columns}; },
      std::get<DenseInput>(input));
}

// Maps a row to (row - center) * scales * sqrt(weight).
struct RowTransform {
  const double* centers;  // row-major, one per group; a single center if `groups` is null
  const double* scales;
  const Index* groups = nullptr;    // one per row
  const double* weights = nullptr;  // one per row
};

// Writes the transformed row row_indices[i] to the first columns of out[i].
extern const Kernel<void(const DenseInput& rows, std::span<const Index> row_indices,
                         const RowTransform& transform, const Block& out)>
    read_rows;

// out[k][i] = others[k] . rows[i]
extern const Kernel<void(MatrixView<const double> rows, MatrixView<const double> others,
                         MatrixView<double> out)>
    compute_row_products;

// sums[k] += factors[k][i] * rows[i], for every i and k.
extern const Kernel<void(MatrixView<const double> factors, MatrixView<const double> rows,
                         MatrixView<double> sums)>
    add_combinations;

// Adds rows' * rows to the upper triangle of `sums`, and to some entries below the diagonal. The
// column count must be a multiple of kLanes. `sums` must have the capacity of a square matrix, but
// only its first sums.rows rows are required in the result.
extern const Kernel<void(const Block& rows, MatrixView<double> sums)> add_outer_products;

// sums += weight * row and squares += weight * row * row, for each row. No padding is required.
extern const Kernel<void(MatrixView<const double> rows, const double* weights, double* sums,
                         double* squares)>
    add_moments;

// out[k][i] = the sum of precisions[k] * (rows[i] - means[k])^2.
extern const Kernel<void(MatrixView<const double> rows, MatrixView<const double> means,
                         MatrixView<const double> precisions, MatrixView<double> out)>
    compute_weighted_distances;

}  // namespace nearfield::linalg
