#include "decomposition/principal_axes.hpp"

#include "base/accumulate.hpp"
#include "linalg/products.hpp"
#include "linalg/subspace.hpp"
#include "structures/sparse_graph.hpp"
#include "structures/transpose.hpp"

namespace nearfield::decomposition {
namespace {

using linalg::multiply;
using linalg::StandardizedRows;
using linalg::StridedView;

constexpr size_t kRowsPerChunk = 256;

void center_columns(Context& context, MatrixView<float> matrix) {
  constexpr size_t kColumnsPerChunk = 256;
  parallel_for(context, matrix.columns, kColumnsPerChunk, [&](Chunk chunk) {
    double sums[kColumnsPerChunk] = {};
    for (size_t i = 0; i < matrix.rows; ++i) {
      for (size_t j = chunk.begin; j < chunk.end; ++j) sums[j - chunk.begin] += matrix[i][j];
    }
    for (double& sum : sums) sum /= static_cast<double>(matrix.rows);
    for (size_t i = 0; i < matrix.rows; ++i) {
      for (size_t j = chunk.begin; j < chunk.end; ++j) {
        matrix[i][j] -= static_cast<float>(sums[j - chunk.begin]);
      }
    }
  });
}

Matrix<float> read_centered_sample(Context& context, const StandardizedRows& rows,
                                   std::span<const Index> row_indices) {
  Matrix<float> sample(row_indices.size(), rows.padded_columns());
  parallel_for(context, sample.rows, kRowsPerChunk, [&](Chunk chunk) {
    for (size_t i = chunk.begin; i < chunk.end; ++i) rows.read(row_indices[i], sample[i]);
  });
  center_columns(context, sample);
  return sample;
}

void multiply_sparse_parallel(Context& context, SparseView left, MatrixView<const float> right,
                              MatrixView<float> out) {
  parallel_for(context, left.rows(), left.compute_row_grain(1 << 14), [&](Chunk chunk) {
    linalg::multiply_sparse(left, chunk.begin, right, out.slice(chunk.begin, chunk.end));
  });
}

}  // namespace

Matrix<float> compute_leading_axes(Context& context, MatrixView<const float> rows,
                                   const AxesOptions& options, Random random) {
  const size_t column_count = rows.columns;
  // Computes X'X V without forming X'X. Both products use a batch of rows while it is in the cache.
  const auto multiply_covariance = [&](MatrixView<const float> in, MatrixView<float> out) {
    Array<double> total(column_count * options.axis_count);
    const auto accumulate_chunk = [&](Chunk chunk, double* sums) {
      Matrix<float> scores(kRowsPerChunk, options.axis_count),
          batch_product(column_count, options.axis_count);
      for (size_t begin = chunk.begin; begin < chunk.end; begin += kRowsPerChunk) {
        const auto batch = scores.view().slice(0, std::min(kRowsPerChunk, chunk.end - begin));
        multiply(StridedView{rows[begin], column_count, 1}, in, batch);
        multiply(StridedView{rows[begin], 1, column_count}, batch, batch_product.view());
        for (size_t i = 0; i < total.size(); ++i) sums[i] += batch_product.values[i];
        context.checkpoint(chunk.worker);
      }
    };
    parallel_accumulate(context, rows.rows, rows.rows * total.size() / 32, total, accumulate_chunk);
    std::ranges::copy(total, out.data);
  };
  return linalg::compute_leading_eigenvectors(context, multiply_covariance, column_count,
                                              options.axis_count, options.iterations, random);
}

// Centering the scores is equivalent to centering the rows, and keeps the rows sparse.
Matrix<float> compute_leading_axes(Context& context, SparseView rows, size_t columns,
                                   bool is_centered, const AxesOptions& options, Random random) {
  const Sparse transpose =
      structures::transpose_rows<Sparse>(rows, make_identity_permutation(rows.rows()), columns);
  Matrix<float> scores(rows.rows(), options.axis_count);
  const auto multiply_covariance = [&](MatrixView<const float> in, MatrixView<float> out) {
    multiply_sparse_parallel(context, rows, in, scores);
    if (is_centered) center_columns(context, scores);
    multiply_sparse_parallel(context, transpose.view(), scores, out);
  };
  return linalg::compute_leading_eigenvectors(context, multiply_covariance, columns,
                                              options.axis_count, options.iterations, random);
}

Matrix<float> compute_principal_axes(Context& context, const StandardizedRows& rows,
                                     const AxesOptions& options, Random random) {
  const Matrix<float> sample = read_centered_sample(
      context, rows,
      draw_stratified_sample(rows.rows(), options.sample_size, Random(random.next_bits())));
  return compute_leading_axes(context, sample, options, random);
}

Matrix<float> project_rows(Context& context, const StandardizedRows& rows,
                           MatrixView<const float> axes) {
  constexpr size_t kBatchSize = 64;
  Matrix<float> scores(rows.rows(), axes.columns);
  PerWorker<Matrix<float>> batches(context);
  parallel_for(context, rows.rows(), kBatchSize, [&](Chunk chunk) {
    Matrix<float>& batch = batches.get(chunk, kBatchSize, rows.padded_columns());
    for (size_t i = chunk.begin; i < chunk.end; ++i) rows.read(i, batch[i - chunk.begin]);
    multiply(StridedView{batch[0], batch.columns, 1}, axes.slice(0, rows.columns()),
             scores.view().slice(chunk.begin, chunk.end));
  });
  return scores;
}

Matrix<float> compute_principal_axes(Context& context, const linalg::SparseRows& rows,
                                     const AxesOptions& options, Random random) {
  // A sparse row is less informative than a dense row and cheaper to process, so sample more rows.
  const Array<Index> row_indices =
      draw_stratified_sample(rows.rows(), 4 * options.sample_size, Random(random.next_bits()));
  const Sparse sample = structures::select_rows(context, rows.matrix(), row_indices);
  return compute_leading_axes(context, sample.view(), rows.columns(), true, options, random);
}

Matrix<float> project_rows(Context& context, const linalg::SparseRows& rows,
                           MatrixView<const float> axes) {
  Matrix<float> scores(rows.rows(), axes.columns);
  multiply_sparse_parallel(context, rows.matrix(), axes, scores);
  return scores;
}

}  // namespace nearfield::decomposition
