#include "linalg/subspace.hpp"

#include <cmath>
#include <numeric>

#include "base/accumulate.hpp"
#include "linalg/products.hpp"
#include "linalg/row_blocks.hpp"

namespace nearfield::linalg {
namespace {

constexpr size_t kBatchSize = 64;

// Returns a' * b, accumulated in float64.
Matrix<double> compute_inner_products(Context& context, MatrixView<const float> a,
                                      MatrixView<const float> b) {
  const size_t vector_count = a.columns;
  Matrix<double> total(vector_count, vector_count);
  const auto accumulate_chunk = [&](Chunk chunk, double* sums) {
    Matrix<double> factors(vector_count, kBatchSize), batch(kBatchSize, vector_count);
    for (size_t begin = chunk.begin; begin < chunk.end; begin += kBatchSize) {
      const size_t rows = std::min(kBatchSize, chunk.end - begin);
      std::copy_n(b[begin], rows * vector_count, batch[0]);
      for (size_t i = 0; i < rows; ++i) {
        for (size_t j = 0; j < vector_count; ++j) factors[j][i] = a[begin + i][j];
      }
      add_combinations(factors, batch.view().slice(0, rows), {sums, vector_count, vector_count});
      context.checkpoint(chunk.worker);
    }
  };
  parallel_accumulate(context, a.rows, a.rows * vector_count * vector_count, total.values,
                      accumulate_chunk);
  return total;
}

// Orthonormalizes the columns in order, by Cholesky QR. A column that is linearly dependent on the
// preceding ones, up to rounding error, becomes zero.
void orthonormalize(Context& context, MatrixView<float> basis) {
  const size_t vector_count = basis.columns;
  Matrix<double> factor = compute_inner_products(context, basis, basis);
  std::vector<double> inverse_diagonal(vector_count);
  for (size_t i = 0; i < vector_count; ++i) {
    const double squared_norm = factor[i][i];
    for (size_t k = 0; k < i; ++k) {
      for (size_t j = i; j < vector_count; ++j) factor[i][j] -= factor[k][i] * factor[k][j];
    }
    inverse_diagonal[i] = factor[i][i] > 1e-15 * squared_norm ? 1 / std::sqrt(factor[i][i]) : 0;
    for (size_t j = i; j < vector_count; ++j) factor[i][j] *= inverse_diagonal[i];
  }
  Matrix<double> inverse(vector_count, vector_count, 0.0);  // of the factor
  for (size_t i = vector_count; i-- > 0;) {
    inverse[i][i] = 1;
    for (size_t k = i + 1; k < vector_count; ++k) {
      for (size_t j = k; j < vector_count; ++j) inverse[i][j] -= factor[i][k] * inverse[k][j];
    }
    for (size_t j = i; j < vector_count; ++j) inverse[i][j] *= inverse_diagonal[i];
  }
  parallel_for(context, basis.rows, 4 * kBatchSize, [&](Chunk chunk) {
    Matrix<double> rows(chunk.end - chunk.begin, vector_count),
        orthonormal_rows(rows.rows, vector_count, 0.0);
    std::copy_n(basis[chunk.begin], rows.values.size(), rows[0]);
    add_combinations(rows, inverse, orthonormal_rows);
    std::ranges::copy(orthonormal_rows.values, basis[chunk.begin]);
  });
}

// Returns the eigenvectors of a small symmetric matrix as columns, by descending eigenvalue (cyclic
// Jacobi method).
Matrix<float> compute_jacobi_eigenvectors(Matrix<double> a) {
  const size_t size = a.rows;
  Matrix<double> vectors(size, size, 0.0);  // one per row
  for (size_t i = 0; i < size; ++i) {
    vectors[i][i] = 1;
    for (size_t j = 0; j < i; ++j) a[i][j] = a[j][i];
  }
  for (int sweep = 0, rotation_count = 1; sweep < 30 && rotation_count > 0; ++sweep) {
    rotation_count = 0;
    for (size_t p = 0; p < size; ++p) {
      for (size_t q = p + 1; q < size; ++q) {
        if (std::abs(a[p][q]) <= 1e-8 * (std::abs(a[p][p]) + std::abs(a[q][q]))) continue;
        ++rotation_count;
        const double ratio = (a[q][q] - a[p][p]) / (2 * a[p][q]);
        const double tangent = std::copysign(1, ratio) / (std::abs(ratio) + std::hypot(ratio, 1));
        const double cosine = 1 / std::hypot(tangent, 1), sine = tangent * cosine;
        const auto rotate = [&](double& x, double& y) {
          y = sine * std::exchange(x, cosine * x - sine * y) + cosine * y;
        };
        for (size_t k = 0; k < size; ++k) rotate(a[k][p], a[k][q]);
        for (size_t k = 0; k < size; ++k) rotate(a[p][k], a[q][k]);
        for (size_t k = 0; k < size; ++k) rotate(vectors[p][k], vectors[q][k]);
      }
    }
  }
  Array<Index> order = make_identity_permutation(size);
  std::stable_sort(order.begin(), order.end(), [&](Index i, Index j) { return a[i][i] > a[j][j]; });
  Matrix<float> columns(size, size);
  for (size_t i = 0; i < size; ++i) {
    for (size_t j = 0; j < size; ++j) columns[i][j] = static_cast<float>(vectors[order[j]][i]);
  }
  return columns;
}

// Negates each column whose entry of largest magnitude is negative.
void normalize_signs(MatrixView<float> vectors) {
  std::vector<float> largest(vectors.columns, 0.0f);
  for (size_t row = 0; row < vectors.rows; ++row) {
    for (size_t j = 0; j < vectors.columns; ++j) {
      if (std::abs(vectors[row][j]) > std::abs(largest[j])) largest[j] = vectors[row][j];
    }
  }
  for (size_t row = 0; row < vectors.rows; ++row) {
    for (size_t j = 0; j < vectors.columns; ++j) vectors[row][j] *= largest[j] < 0 ? -1.0f : 1.0f;
  }
}

}  // namespace

Matrix<float> compute_leading_eigenvectors(Context& context, const SymmetricOperator& apply,
                                           size_t dimension, size_t vector_count,
                                           size_t max_iterations, Random random,
                                           const std::function<bool()>& has_converged) {
  Matrix<float> basis(dimension, vector_count), image(dimension, vector_count);
  for (float& value : basis.values) value = random.uniform() - 0.5f;
  for (size_t iteration = 0; iteration < max_iterations && !(has_converged && has_converged());
       ++iteration) {
    apply(basis, image);
    std::swap(basis, image);
    orthonormalize(context, basis);
  }
  // Rayleigh-Ritz: rotate the basis to the best eigenvector approximations in its span.
  apply(basis, image);
  const Matrix<float> rotation =
      compute_jacobi_eigenvectors(compute_inner_products(context, basis, image));
  multiply(StridedView{basis[0], vector_count, 1}, rotation.view(), image.view());
  normalize_signs(image);
  return image;
}

}  // namespace nearfield::linalg
