#include "linalg/products.hpp"

#include "base/simd.hpp"

namespace nearfield::linalg {
NEARFIELD_KERNELS_BEGIN
namespace {

// Eight or more accumulators hide the latency of the multiply-adds.
constexpr size_t kTileRows = 8 / kVectors;

template <size_t vector_count>
[[gnu::always_inline]] inline void multiply_tile(StridedView left, MatrixView<const float> right,
                                                 MatrixView<float> out, size_t first_row,
                                                 size_t column) {
  const float* rows[kTileRows];
#pragma GCC unroll 8
  for (size_t r = 0; r < kTileRows; ++r)
    rows[r] = left.data + std::min(first_row + r, out.rows - 1) * left.row_stride;
  Floats sums[kTileRows][vector_count] = {};
  for (size_t k = 0; k < right.rows; ++k) {
#pragma GCC unroll 8
    for (size_t r = 0; r < kTileRows; ++r) {
#pragma GCC unroll 4
      for (size_t v = 0; v < vector_count; ++v)
        sums[r][v] += rows[r][k * left.column_stride] * load(right[k] + column + v * kWidth);
    }
  }
#pragma GCC unroll 8
  for (size_t r = 0; r < kTileRows; ++r) {
    float* const row = out[std::min(first_row + r, out.rows - 1)] + column;
#pragma GCC unroll 4
    for (size_t v = 0; v < vector_count; ++v) store(row + v * kWidth, sums[r][v]);
  }
}

}  // namespace

void multiply(StridedView left, MatrixView<const float> right, MatrixView<float> out) {
  for (size_t first_row = 0; first_row < out.rows; first_row += kTileRows) {
    size_t column = 0;
    if constexpr (kVectors == 1) {  // with one vector per row, loads would bound the tile
      for (; column + 2 * kLanes <= out.columns; column += 2 * kLanes)
        multiply_tile<2>(left, right, out, first_row, column);
    }
    for (; column < out.columns; column += kLanes)
      multiply_tile<kVectors>(left, right, out, first_row, column);
  }
}

void multiply_sparse(SparseView left, size_t first_row, MatrixView<const float> right,
                     MatrixView<float> out) {
  for (size_t r = 0; r < out.rows; ++r) {
    const Offset begin = left.offsets[first_row + r], end = left.offsets[first_row + r + 1];
    for (size_t column = 0; column < out.columns; column += kLanes) {
      Floats sums[kVectors] = {};
      for (Offset offset = begin; offset < end; ++offset) {
        const float* const row = right[left.indices[offset]] + column;
        for (size_t v = 0; v < kVectors; ++v)
          sums[v] += left.values[offset] * load(row + v * kWidth);
      }
      for (size_t v = 0; v < kVectors; ++v) store(out[r] + column + v * kWidth, sums[v]);
    }
  }
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(multiply)
NEARFIELD_EXPORT(multiply_sparse)
}  // namespace nearfield::linalg
