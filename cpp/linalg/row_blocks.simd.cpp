#include "linalg/row_blocks.hpp"

#include "base/simd.hpp"

namespace nearfield::linalg {
NEARFIELD_KERNELS_BEGIN
namespace {

using Rows = MatrixView<const double>;

template <class Source, class T>
void transform_rows(MatrixView<const Source> rows, std::span<const Index> row_indices,
                    const RowTransform& transform, MatrixView<T> out) {
  const double* __restrict const scales = transform.scales;
  for (size_t i = 0; i < row_indices.size(); ++i) {
    if (i + 3 < row_indices.size())
      prefetch(rows[row_indices[i + 3]], std::min<size_t>(rows.columns, 128));
    const Source* __restrict const row = rows[row_indices[i]];
    const double* __restrict const center =
        transform.centers +
        (transform.groups ? transform.groups[row_indices[i]] * rows.columns : 0);
    const double sqrt_weight =
        transform.weights ? __builtin_sqrt(transform.weights[row_indices[i]]) : 1;
    T* __restrict const destination = out[i];
    for (size_t j = 0; j < rows.columns; ++j)
      destination[j] = T((row[j] - center[j]) * scales[j] * sqrt_weight);
  }
}

template <size_t tile_rows, size_t tile_columns>
inline void multiply_tile(Rows rows, size_t i, Rows others, size_t k, MatrixView<double> out) {
  Doubles sums[tile_columns][tile_rows] = {};
  for (size_t j = 0; j < rows.columns; j += kDoubles) {
    Doubles other_values[tile_columns];
    for (size_t b = 0; b < tile_columns; ++b) other_values[b] = load<Doubles>(others[k + b] + j);
    for (size_t a = 0; a < tile_rows; ++a) {
      const Doubles row_values = keep_in_register(load<Doubles>(rows[i + a] + j));
      for (size_t b = 0; b < tile_columns; ++b) sums[b][a] += row_values * other_values[b];
    }
  }
#pragma GCC unroll 4
  for (size_t b = 0; b < tile_columns; ++b) {
#pragma GCC unroll 4
    for (size_t a = 0; a < tile_rows; ++a) out[k + b][i + a] = sum(sums[b][a]);
  }
}

template <size_t tile_rows>
inline void multiply_strip(Rows rows, size_t i, Rows others, MatrixView<double> out) {
  size_t k = 0;
  for (; k + 3 <= others.rows && k + 4 != others.rows; k += 3) {
    multiply_tile<tile_rows, 3>(rows, i, others, k, out);
  }
  for (; k + 2 <= others.rows; k += 2) multiply_tile<tile_rows, 2>(rows, i, others, k, out);
  if (k < others.rows) multiply_tile<tile_rows, 1>(rows, i, others, k, out);
}

template <size_t tile_columns>
inline void combine_strip(Rows factors, size_t k, Rows rows, MatrixView<double> sums) {
  constexpr size_t kTileVectors = std::min<size_t>(2, kPadding / kDoubles);
  for (size_t j = 0; j < rows.columns; j += kTileVectors * kDoubles) {
    Doubles tile[tile_columns][kTileVectors];
    for (size_t b = 0; b < tile_columns; ++b) {
      for (size_t v = 0; v < kTileVectors; ++v)
        tile[b][v] = load<Doubles>(sums[k + b] + j + v * kDoubles);
    }
    for (size_t i = 0; i < rows.rows; ++i) {
      for (size_t v = 0; v < kTileVectors; ++v) {
        const Doubles values = keep_in_register(load<Doubles>(rows[i] + j + v * kDoubles));
        for (size_t b = 0; b < tile_columns; ++b) tile[b][v] += factors[k + b][i] * values;
      }
    }
    for (size_t b = 0; b < tile_columns; ++b) {
      for (size_t v = 0; v < kTileVectors; ++v) store(sums[k + b] + j + v * kDoubles, tile[b][v]);
    }
  }
}

template <class T>
void accumulate_outer_products(MatrixView<T> rows, MatrixView<double> sums) {
  using Vector = NativeVector<T>;
  constexpr size_t kItemsPerVector = kBytes / sizeof(T),
                   kTileVectors = std::min<size_t>(2, kLanes / kItemsPerVector);
  constexpr size_t kTileRows = 8 / kTileVectors;
  // Wide rows are packed into contiguous column strips, which suits the hardware prefetcher.
  constexpr size_t kStripWidth = kTileVectors * kItemsPerVector;
  const bool is_packed = rows.columns > 128;
  Array<T> strips(is_packed ? rows.rows * rows.columns : 0);
  const size_t stride = is_packed ? kStripWidth : rows.columns;
  const auto get_column = [&](size_t j) {
    return is_packed ? &strips[j / kStripWidth * kStripWidth * rows.rows + j % kStripWidth]
                     : rows.data + j;
  };
  for (size_t j = 0; is_packed && j < rows.columns; j += kStripWidth) {
    for (size_t row = 0; row < rows.rows; ++row) {
      std::memcpy(get_column(j) + row * kStripWidth, rows[row] + j, sizeof(T) * kStripWidth);
    }
  }
  for (size_t tile_row = 0; tile_row < sums.rows; tile_row += kTileRows) {
    for (size_t tile_column = tile_row / kStripWidth * kStripWidth; tile_column < rows.columns;
         tile_column += kStripWidth) {
      const T *const right_strip = get_column(tile_column), *const left_strip =
                                                                get_column(tile_row);
      Vector tile[kTileRows][kTileVectors] = {};
      for (size_t offset = 0; offset < rows.rows * stride; offset += stride) {
        for (size_t v = 0; v < kTileVectors; ++v) {
          const Vector values =
              keep_in_register(load<Vector>(right_strip + offset + v * kItemsPerVector));
          for (size_t i = 0; i < kTileRows; ++i) tile[i][v] += left_strip[offset + i] * values;
        }
      }
      for (size_t i = 0; i < kTileRows; ++i) {
        T products[kTileVectors * kItemsPerVector];
        for (size_t v = 0; v < kTileVectors; ++v) store(products + v * kItemsPerVector, tile[i][v]);
        for (size_t j = 0; j < kTileVectors * kItemsPerVector; ++j)
          sums[tile_row + i][tile_column + j] += products[j];
      }
    }
  }
}

}  // namespace

void read_rows(const DenseInput& rows, std::span<const Index> row_indices,
               const RowTransform& transform, const Block& out) {
  switch (2 * rows.index() + out.index()) {
    case 0:
      return transform_rows(std::get<0>(rows), row_indices, transform, std::get<0>(out));
    case 1:
      return transform_rows(std::get<0>(rows), row_indices, transform, std::get<1>(out));
    case 2:
      return transform_rows(std::get<1>(rows), row_indices, transform, std::get<0>(out));
    default:
      return transform_rows(std::get<1>(rows), row_indices, transform, std::get<1>(out));
  }
}

void compute_row_products(Rows rows, Rows others, MatrixView<double> out) {
  size_t i = 0;
  for (; i + 4 <= rows.rows; i += 4) multiply_strip<4>(rows, i, others, out);
  for (; i < rows.rows; ++i) multiply_strip<1>(rows, i, others, out);
}

void add_combinations(Rows factors, Rows rows, MatrixView<double> sums) {
  size_t k = 0;
  for (; k + 5 <= sums.rows; k += 5) combine_strip<5>(factors, k, rows, sums);
  for (; k + 2 <= sums.rows; k += 2) combine_strip<2>(factors, k, rows, sums);
  if (k < sums.rows) combine_strip<1>(factors, k, rows, sums);
}

void add_outer_products(const Block& rows, MatrixView<double> sums) {
  rows.index() == 0 ? accumulate_outer_products(std::get<0>(rows), sums)
                    : accumulate_outer_products(std::get<1>(rows), sums);
}

void add_moments(Rows rows, const double* weights, double* sums, double* squares) {
  size_t j = 0;
  for (; j + kDoubles <= rows.columns; j += kDoubles) {
    Doubles first_moment = load<Doubles>(sums + j), second_moment = load<Doubles>(squares + j);
    for (size_t i = 0; i < rows.rows; ++i) {
      const Doubles values = load<Doubles>(rows[i] + j), weighted = weights[i] * values;
      first_moment += weighted, second_moment += weighted * values;
    }
    store(sums + j, first_moment), store(squares + j, second_moment);
  }
  for (; j < rows.columns; ++j) {
    double first_moment = sums[j], second_moment = squares[j];
    for (size_t i = 0; i < rows.rows; ++i) {
      first_moment += weights[i] * rows[i][j],
          second_moment += weights[i] * rows[i][j] * rows[i][j];
    }
    sums[j] = first_moment, squares[j] = second_moment;
  }
}

void compute_weighted_distances(Rows rows, Rows means, Rows precisions, MatrixView<double> out) {
  constexpr size_t kTileRows = 4;
  for (size_t i = 0; i < rows.rows; i += kTileRows) {
    const double* row_values[kTileRows];
    for (size_t a = 0; a < kTileRows; ++a) row_values[a] = rows[std::min(i + a, rows.rows - 1)];
    for (size_t k = 0; k < means.rows; ++k) {
      Doubles sums[kTileRows] = {};
      for (size_t j = 0; j < rows.columns; j += kDoubles) {
        for (size_t a = 0; a < kTileRows; ++a) {
          const Doubles difference = load<Doubles>(row_values[a] + j) - load<Doubles>(means[k] + j);
          sums[a] += difference * load<Doubles>(precisions[k] + j) * difference;
        }
      }
      for (size_t a = 0; a < kTileRows; ++a) out[k][std::min(i + a, rows.rows - 1)] = sum(sums[a]);
    }
  }
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(read_rows)
NEARFIELD_EXPORT(compute_row_products)
NEARFIELD_EXPORT(add_combinations)
NEARFIELD_EXPORT(add_outer_products)
NEARFIELD_EXPORT(add_moments)
NEARFIELD_EXPORT(compute_weighted_distances)
}  // namespace nearfield::linalg
