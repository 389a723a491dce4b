// Weighted first and second moments of rows, per group.
#pragma once

#include "base/parallel.hpp"
#include "linalg/row_blocks.hpp"

namespace nearfield::linalg {

// Each matrix has one row per group. The sums are of differences from the group's origin.
struct ColumnSums {
  Matrix<double> origins, sums, squares;
};

// If `shifted` and the input is dense, a group's origin is one of its rows, so that a large mean
// causes no cancellation and a constant column has a variance of exactly 0. Otherwise the origins
// are zero.
ColumnSums compute_column_sums(Context& context, const Input& input, const double* weights,
                               const Index* groups, size_t group_count, bool shifted);

// Returns R'R, where R is the rows after `transform`, followed by the columns of `extra`. If
// `use_float32`, the products within a batch of rows are computed in float32.
Matrix<double> compute_scatter(Context& context, const DenseInput& rows,
                               const RowTransform& transform, MatrixView<const double> extra,
                               bool use_float32);

// Returns `out`, where out[i][k] = the sum of precisions[k] * (rows[i] - means[k])^2.
Matrix<double> compute_distances_to_means(Context& context, const DenseInput& rows,
                                          MatrixView<const double> means,
                                          MatrixView<const double> precisions);

}  // namespace nearfield::linalg
