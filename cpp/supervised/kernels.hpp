// Kernel functions between sets of rows, for support vector machines and Gaussian processes.
#pragma once

#include "base/parallel.hpp"
#include "linalg/row_blocks.hpp"

namespace nearfield::supervised {

// With s = gamma * a . b, `polynomial` is (s + coef0)^degree. With s = gamma * |a - b|^2 and
// r = sqrt(s), `rbf` is e^-s, and the Matern kernels of smoothness 1/2, 3/2 and 5/2 are e^-r times
// 1, 1 + r and 1 + r + s / 3. With `precomputed`, the input is the dense kernel matrix.
enum class KernelKind { polynomial, rbf, matern12, matern32, matern52, precomputed };

struct KernelFunction {
  KernelKind kind;
  double gamma, coef0 = 0;
  int degree = 1;
  bool is_derivative = false;  // Matern kernels only: evaluate -dk/ds instead of k
};

// Rows preprocessed for kernel evaluation. Sparse or precomputed input must outlive this object.
struct KernelRows {
  // Subtracts `center` from dense rows; it must be zero for the polynomial kernel. `use_float32`,
  // which is valid only for the RBF kernel, then rounds them to float32.
  KernelRows(Context& context, const linalg::Input& input, const KernelFunction& function,
             const double* center, bool use_float32);

  KernelFunction function;
  linalg::Shape shape;
  // A Matrix holds dense rows times sqrt(gamma), and a DenseInput is a precomputed kernel matrix.
  std::variant<Matrix<float>, Matrix<double>, linalg::SparseInput, linalg::DenseInput> rows;
  Array<double> squared_norms;  // sparse rows only; multiplied by gamma
};

// The rows of `source` that `row_indices` selects.
struct RowSubset {
  const KernelRows& source;
  std::span<const Index> row_indices;
};

// Sets out[i][j] = k(left[i], right[j]). Further columns of `out` are not modified. Both sources
// must have the same storage type and preprocessing.
void compute_kernel_matrix(Context& context, RowSubset left, RowSubset right,
                           MatrixView<double> out);

// Returns the kernel matrix times the transpose of `coefficients`, without storing the kernel
// matrix.
Matrix<double> multiply_kernel_matrix(Context& context, RowSubset left, RowSubset right,
                                      MatrixView<const double> coefficients);

// Sets out[i] = function(s[i]). The size of `s` must be a multiple of kLanes. For float64 input,
// `out` may alias `s`.
extern const Kernel<void(const KernelFunction& function, const linalg::Block& s, double* out)>
    apply_kernel;

}  // namespace nearfield::supervised
