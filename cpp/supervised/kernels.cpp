#include "supervised/kernels.hpp"

#include <cmath>

#include "linalg/distances.hpp"
#include "structures/transpose.hpp"

namespace nearfield::supervised {
namespace {

using linalg::SparseInput;

constexpr size_t kTileRows = 32, kTileColumns = 128;

template <class T>
Matrix<T> scale_rows(Context& context, const linalg::DenseInput& input, const double* center,
                     double scale) {
  const linalg::Shape shape = linalg::get_shape(input);
  const Array<double> scales(shape.columns, scale);
  const Array<Index> all_rows = make_identity_permutation(shape.rows);
  Matrix<T> rows(shape.rows, shape.columns);
  parallel_for(context, shape.rows, compute_grain(shape.columns), [&](Chunk chunk) {
    linalg::read_rows(input, {&all_rows[chunk.begin], chunk.end - chunk.begin},
                      {center, scales.data()}, rows.view().slice(chunk.begin, chunk.end));
  });
  return rows;
}

// The following functions call visit(first_row, first_column, tile) for tiles that cover the kernel
// matrix. The columns of a tile are padded to kLanes with finite values. One thread visits all
// tiles of a row, in order.

template <class T, class Visit>
void for_each_dense_tile(Context& context, RowSubset left, RowSubset right, const Visit& visit) {
  const Matrix<T>&rows = std::get<Matrix<T>>(left.source.rows),
        &right_rows = std::get<Matrix<T>>(right.source.rows);
  const KernelFunction& function = left.source.function;
  const auto score = function.kind == KernelKind::polynomial ? linalg::Score::dot
                                                             : linalg::Score::squared_distance;
  linalg::PointBlocks<T> points(right.row_indices.size(), rows.columns);
  for (size_t j = 0; j < right.row_indices.size(); ++j)
    points.set(j, right_rows[right.row_indices[j]]);
  const size_t grain =
      round_up(compute_grain(right.row_indices.size() * (rows.columns + 16) / 16), kTileRows);
  parallel_for(context, left.row_indices.size(), grain, [&](Chunk chunk) {
    alignas(64) T scores[kTileRows * kTileColumns];
    alignas(64) double values[kTileRows * kTileColumns];
    for (size_t first_row = chunk.begin; first_row < chunk.end; first_row += kTileRows) {
      const size_t row_count = std::min(kTileRows, chunk.end - first_row);
      const T* tile_rows[kTileRows];
      for (size_t i = 0; i < row_count; ++i) tile_rows[i] = rows[left.row_indices[first_row + i]];
      for (size_t block = 0; block < points.blocks(); block += kTileColumns / kLanes) {
        const size_t end_block = std::min(points.blocks(), block + kTileColumns / kLanes);
        const MatrixView<T> tile{scores, row_count, (end_block - block) * kLanes};
        linalg::score_blocks(
            linalg::DistanceJob<T>{{tile_rows, row_count}, points, block, end_block, tile, score});
        apply_kernel(function, tile, values);
        visit(first_row, block * kLanes, MatrixView<const double>{values, row_count, tile.columns});
      }
    }
  });
}

// Uses an inverted index, so the cost is proportional to the columns that both rows store.
template <class Visit>
void for_each_sparse_tile(Context& context, RowSubset left, RowSubset right, const Visit& visit) {
  const SparseInput& rows = std::get<SparseInput>(left.source.rows);
  const KernelFunction& function = left.source.function;
  const auto postings = structures::transpose_rows<structures::CscMatrix<double>>(
      std::get<SparseInput>(right.source.rows), right.row_indices, rows.columns);
  const size_t right_count = right.row_indices.size();
  const bool is_dot = function.kind == KernelKind::polynomial;
  Array<double> right_norms(round_up(right_count, kLanes), 0.0);
  for (size_t j = 0; !is_dot && j < right_count; ++j)
    right_norms[j] = right.source.squared_norms[right.row_indices[j]];
  parallel_for(context, left.row_indices.size(), compute_grain(right_count), [&](Chunk chunk) {
    Matrix<double> tile(1, right_norms.size());
    double* const s = tile[0];
    for (size_t i = chunk.begin; i < chunk.end; ++i) {
      const Index row = left.row_indices[i];
      std::fill_n(s, tile.columns, 0.0);
      for (Offset offset = rows.offsets[row]; offset < rows.offsets[row + 1]; ++offset) {
        const double value = function.gamma * rows.values[offset];
        const Offset* const bounds = &postings.offsets[rows.indices[offset]];
        for (Offset posting = bounds[0]; posting < bounds[1]; ++posting)
          s[postings.indices[posting]] += value * postings.values[posting];
      }
      const double left_norm = left.source.squared_norms[row];
      for (size_t j = 0; !is_dot && j < right_count; ++j)
        s[j] = std::max(0.0, left_norm + right_norms[j] - 2 * s[j]);
      apply_kernel(function, tile.view(), s);
      visit(i, 0, tile);
    }
  });
}

template <class T, class Visit>
void for_each_precomputed_tile(Context& context, MatrixView<const T> kernel, RowSubset left,
                               RowSubset right, const Visit& visit) {
  const size_t right_count = right.row_indices.size();
  parallel_for(context, left.row_indices.size(), compute_grain(right_count), [&](Chunk chunk) {
    Matrix<double> tile(1, round_up(right_count, kLanes), 0.0);
    for (size_t i = chunk.begin; i < chunk.end; ++i) {
      const T* const values = kernel[left.row_indices[i]];
      for (size_t j = 0; j < right_count; ++j) tile[0][j] = values[right.row_indices[j]];
      visit(i, 0, tile);
    }
  });
}

template <class Visit>
void for_each_tile(Context& context, RowSubset left, RowSubset right, const Visit& visit) {
  if (const auto* precomputed = std::get_if<linalg::DenseInput>(&left.source.rows)) {
    return std::visit(
        [&](auto kernel) { for_each_precomputed_tile(context, kernel, left, right, visit); },
        *precomputed);
  }
  if (left.source.rows.index() == 0) return for_each_dense_tile<float>(context, left, right, visit);
  if (left.source.rows.index() == 1)
    return for_each_dense_tile<double>(context, left, right, visit);
  for_each_sparse_tile(context, left, right, visit);
}

}  // namespace

KernelRows::KernelRows(Context& context, const linalg::Input& input, const KernelFunction& function,
                       const double* center, bool use_float32)
    : function(function), shape(linalg::get_shape(input)) {
  if (function.kind == KernelKind::precomputed) {
    rows.emplace<linalg::DenseInput>(std::get<0>(input));
  } else if (const auto* sparse = std::get_if<SparseInput>(&input)) {
    rows = *sparse;
    squared_norms = Array<double>(shape.rows, 0.0);
    for (size_t row = 0; row < shape.rows; ++row) {
      for (Offset offset = sparse->offsets[row]; offset < sparse->offsets[row + 1]; ++offset) {
        squared_norms[row] += function.gamma * sparse->values[offset] * sparse->values[offset];
      }
    }
  } else if (use_float32) {
    rows = scale_rows<float>(context, std::get<0>(input), center, std::sqrt(function.gamma));
  } else {
    rows = scale_rows<double>(context, std::get<0>(input), center, std::sqrt(function.gamma));
  }
}

void compute_kernel_matrix(Context& context, RowSubset left, RowSubset right,
                           MatrixView<double> out) {
  for_each_tile(context, left, right,
                [&](size_t first_row, size_t first_column, MatrixView<const double> tile) {
                  const size_t column_count =
                      std::min(tile.columns, right.row_indices.size() - first_column);
                  for (size_t i = 0; i < tile.rows; ++i)
                    std::copy_n(tile[i], column_count, out[first_row + i] + first_column);
                });
}

Matrix<double> multiply_kernel_matrix(Context& context, RowSubset left, RowSubset right,
                                      MatrixView<const double> coefficients) {
  // Store the coefficients for the columns of each tile contiguously.
  const size_t output_count = coefficients.rows,
               padded_count = round_up(right.row_indices.size(), kLanes);
  const size_t strip_width = left.source.rows.index() >= 2 ? padded_count : kTileColumns;
  Array<double> strips(output_count * padded_count, 0.0);
  for (size_t first_column = 0; first_column < padded_count; first_column += strip_width) {
    for (size_t k = 0; k < output_count; ++k) {
      std::copy_n(coefficients[k] + first_column,
                  std::min(strip_width, coefficients.columns - first_column),
                  &strips[first_column * output_count +
                          k * std::min(strip_width, padded_count - first_column)]);
    }
  }
  Matrix<double> sums(left.row_indices.size(), output_count, 0.0),
      partial_sums(sums.rows, output_count);
  for_each_tile(context, left, right,
                [&](size_t first_row, size_t first_column, MatrixView<const double> tile) {
                  const MatrixView<double> partial =
                      partial_sums.view().slice(first_row, first_row + tile.rows);
                  const MatrixView<const double> strip{&strips[first_column * output_count],
                                                       output_count, tile.columns};
                  output_count == 1 ? linalg::compute_row_products(tile, strip, partial)
                                    : linalg::compute_row_products(strip, tile, partial);
                  for (size_t i = 0; i < tile.rows * output_count; ++i)
                    sums[first_row][i] += partial.data[i];
                });
  return sums;
}

}  // namespace nearfield::supervised
