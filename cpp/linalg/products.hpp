// Tall-and-skinny matrix products that, unlike a multithreaded BLAS, are bitwise reproducible.
#pragma once

#include "base/array.hpp"
#include "base/dispatch.hpp"

namespace nearfield::linalg {

// Element (i, j) is data[i * row_stride + j * column_stride], so one kernel also reads transposes.
struct StridedView {
  const float* data;
  size_t row_stride, column_stride;
};

// out = left * right. The column count of `right` and `out` must be a multiple of kLanes.
extern const Kernel<void(StridedView left, MatrixView<const float> right, MatrixView<float> out)>
    multiply;

// out = left[first_row : first_row + out.rows] * right. The column count of `right` and `out` must
// be a multiple of kLanes.
extern const Kernel<void(SparseView left, size_t first_row, MatrixView<const float> right,
                         MatrixView<float> out)>
    multiply_sparse;

}  // namespace nearfield::linalg
