// Principal axes by subspace iteration: from a row sample for maps and trees, and from all rows for
// PCA and LSA.
#pragma once

#include "base/random.hpp"
#include "linalg/sparse_rows.hpp"
#include "linalg/standardized_rows.hpp"

namespace nearfield::decomposition {

struct AxesOptions {
  size_t axis_count = kLanes;  // a multiple of kLanes; the last few axes are the least accurate
  size_t sample_size = 8192;   // more rows reduce the sampling error, at linear cost
  size_t iterations = 6;       // more separate axes of nearly equal variance, at linear cost
};

// Returns the leading right singular vectors of all rows as columns, ignoring options.sample_size.
Matrix<float> compute_leading_axes(Context& context, MatrixView<const float> rows,
                                   const AxesOptions& options, Random random);
Matrix<float> compute_leading_axes(Context& context, SparseView rows, size_t columns,
                                   bool is_centered, const AxesOptions& options, Random random);

// Returns the axes of a row sample as columns, by descending variance. The result has one row per
// padded column of `rows`.
Matrix<float> compute_principal_axes(Context& context, const linalg::StandardizedRows& rows,
                                     const AxesOptions& options, Random random);
Matrix<float> compute_principal_axes(Context& context, const linalg::SparseRows& rows,
                                     const AxesOptions& options, Random random);

// Returns the coordinates of each row on `axes`, without centering.
Matrix<float> project_rows(Context& context, const linalg::StandardizedRows& rows,
                           MatrixView<const float> axes);
Matrix<float> project_rows(Context& context, const linalg::SparseRows& rows,
                           MatrixView<const float> axes);

}  // namespace nearfield::decomposition
