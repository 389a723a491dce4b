#include "linalg/moments.hpp"

#include <numeric>

#include "base/accumulate.hpp"

namespace nearfield::linalg {
namespace {

constexpr size_t kBatchSize = 128;

// Calls body(row_indices) for each batch of at most `batch_size` rows of `chunk`.
template <class Body>
void for_each_batch(Context& context, Chunk chunk, size_t batch_size, const Body& body) {
  Index row_indices[kBatchSize];
  for (size_t begin = chunk.begin; begin < chunk.end; begin += batch_size) {
    const size_t row_count = std::min(batch_size, chunk.end - begin);
    std::iota(row_indices, row_indices + row_count, Index(begin));
    body(std::span<const Index>(row_indices, row_count));
    context.checkpoint(chunk.worker);
  }
}

template <class T>
void add_scatter(Context& context, Chunk chunk, const DenseInput& rows,
                 const RowTransform& transform, MatrixView<const double> extra,
                 MatrixView<double> sums) {
  const size_t columns = get_shape(rows).columns;
  Matrix<T> batch(kBatchSize, sums.columns, T{});
  for_each_batch(context, chunk, kBatchSize, [&](std::span<const Index> row_indices) {
    read_rows(rows, row_indices, transform, batch.view());
    for (size_t i = 0; extra.columns > 0 && i < row_indices.size(); ++i) {
      std::copy_n(extra[row_indices[i]], extra.columns, batch[i] + columns);
    }
    add_outer_products(batch.view().slice(0, row_indices.size()), sums);
  });
}

}  // namespace

ColumnSums compute_column_sums(Context& context, const Input& input, const double* weights,
                               const Index* groups, size_t group_count, bool shifted) {
  const Shape shape = get_shape(input);
  const size_t columns = shape.columns;
  Matrix<double> origins(group_count, columns, 0.0), sums_and_squares(2 * group_count, columns);
  const Array<double> ones(columns, 1.0);
  const RowTransform transform{origins[0], ones.data(), groups};
  const auto* const dense = std::get_if<DenseInput>(&input);
  std::vector<bool> has_origin(group_count);
  for (size_t row = 0, remaining = group_count; dense && shifted && remaining && row < shape.rows;
       ++row) {
    if (weights[row] == 0 || has_origin[groups[row]]) continue;
    std::visit([&](auto view) { std::copy_n(view[row], columns, origins[groups[row]]); }, *dense);
    has_origin[groups[row]] = true;
    --remaining;
  }

  const auto add_dense = [&](Chunk chunk, MatrixView<double> sums, MatrixView<double> squares) {
    Matrix<double> batch(kBatchSize / 4, columns);
    for_each_batch(context, chunk, batch.rows, [&](std::span<const Index> row_indices) {
      read_rows(*dense, row_indices, transform, batch.view());
      for (size_t i = 0, end; i < row_indices.size(); i = end) {
        const Index group = groups[row_indices[i]];
        for (end = i + 1; end < row_indices.size() && groups[row_indices[end]] == group;) ++end;
        add_moments(batch.view().slice(i, end), weights + row_indices[i], sums[group],
                    squares[group]);
      }
    });
  };
  const auto add_sparse = [&](Chunk chunk, MatrixView<double> sums, MatrixView<double> squares) {
    const SparseInput& rows = std::get<SparseInput>(input);
    for (size_t row = chunk.begin; row < chunk.end; ++row) {
      for (Offset offset = rows.offsets[row]; offset < rows.offsets[row + 1]; ++offset) {
        const double weighted = weights[row] * rows.values[offset];
        sums[groups[row]][rows.indices[offset]] += weighted;
        squares[groups[row]][rows.indices[offset]] += weighted * rows.values[offset];
      }
      if (row % 4096 == 0) context.checkpoint(chunk.worker);
    }
  };
  parallel_accumulate(context, shape.rows, 2 * shape.entries, sums_and_squares.values,
                      [&](Chunk chunk, double* partial_sums) {
                        const MatrixView<double> sums{partial_sums, group_count, columns},
                            squares{sums[group_count], group_count, columns};
                        dense ? add_dense(chunk, sums, squares) : add_sparse(chunk, sums, squares);
                      });
  const MatrixView<const double> result = sums_and_squares;
  return {std::move(origins), make_copy(result.slice(0, group_count)),
          make_copy(result.slice(group_count, result.rows))};
}

Matrix<double> compute_scatter(Context& context, const DenseInput& rows,
                               const RowTransform& transform, MatrixView<const double> extra,
                               bool use_float32) {
  const Shape shape = get_shape(rows);
  const size_t size = shape.columns + extra.columns, padded_size = round_up(size, kLanes);
  Matrix<double> upper(padded_size, padded_size), symmetric(size, size);
  parallel_accumulate(
      context, shape.rows, shape.rows * padded_size * padded_size / 32, upper.values,
      [&](Chunk chunk, double* sums) {
        (use_float32 ? add_scatter<float>
                     : add_scatter<double>)(context, chunk, rows, transform, extra,
                                            {sums, round_up(size, kPadding / 2), padded_size});
      });
  for (size_t i = 0; i < size; ++i) {
    for (size_t j = i; j < size; ++j) symmetric[i][j] = symmetric[j][i] = upper[i][j];
  }
  return symmetric;
}

Matrix<double> compute_distances_to_means(Context& context, const DenseInput& rows,
                                          MatrixView<const double> means,
                                          MatrixView<const double> precisions) {
  const size_t mean_count = means.rows, columns = means.columns,
               padded_size = round_up(columns, kPadding);
  Matrix<double> centers(mean_count, padded_size, 0.0), weights(mean_count, padded_size, 0.0),
      out(get_shape(rows).rows, mean_count);
  for (size_t k = 0; k < mean_count; ++k) {
    std::copy_n(means[k], columns, centers[k]);
    std::copy_n(precisions[k], columns, weights[k]);
  }
  const Array<double> zeros(columns, 0.0), ones(columns, 1.0);
  const size_t grain = round_up(compute_grain(mean_count * padded_size / 8), kBatchSize);
  parallel_for(context, out.rows, grain, [&](Chunk chunk) {
    Matrix<double> batch(kBatchSize / 4, padded_size, 0.0), batch_distances(mean_count, batch.rows);
    for_each_batch(context, chunk, batch.rows, [&](std::span<const Index> row_indices) {
      read_rows(rows, row_indices, {zeros.data(), ones.data()}, batch.view());
      compute_weighted_distances(batch.view().slice(0, row_indices.size()), centers, weights,
                                 batch_distances);
      for (size_t i = 0; i < row_indices.size(); ++i) {
        for (size_t k = 0; k < mean_count; ++k) out[row_indices[i]][k] = batch_distances[k][i];
      }
    });
  });
  return out;
}

}  // namespace nearfield::linalg
