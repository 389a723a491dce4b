// Leading eigenvectors by subspace iteration. The result is bitwise reproducible for a given seed.
#pragma once

#include <functional>

#include "base/parallel.hpp"
#include "base/random.hpp"

namespace nearfield::linalg {

// out = A * in, for a symmetric A.
using SymmetricOperator = std::function<void(MatrixView<const float> in, MatrixView<float> out)>;

// Returns a `dimension` x `vector_count` matrix with the eigenvectors as columns, by descending
// eigenvalue. `vector_count` must be a multiple of kLanes. Each column has unit length and its
// largest entry is positive; columns beyond the operator's rank are zero or noise. Each iteration
// multiplies the error of column j by eigenvalue[vector_count] / eigenvalue[j]. Iteration stops
// early if `has_converged` returns true.
Matrix<float> compute_leading_eigenvectors(Context& context, const SymmetricOperator& apply,
                                           size_t dimension, size_t vector_count,
                                           size_t max_iterations, Random random,
                                           const std::function<bool()>& has_converged = {});

}  // namespace nearfield::linalg
