// Pairwise distances from rows to a set of points, in the precision of the rows.
//
// For nearest-neighbor queries, the tile kernel of the neighbor search is faster.
#pragma once

#include <variant>

#include "base/dispatch.hpp"
#include "linalg/sparse_rows.hpp"

namespace nearfield::linalg {

// Points in transposed blocks of kLanes, so that one vector has one coordinate of several points.
template <class T>
class PointBlocks {
 public:
  PointBlocks(size_t capacity, size_t columns)
      : values_(ceil_div(capacity, kLanes), columns * kLanes, T{}) {}

  size_t blocks() const { return values_.rows; }
  size_t columns() const { return values_.columns / kLanes; }
  const T* block(size_t block) const { return values_[block]; }

  template <class Source>
  void set(size_t point, const Source* values) {
    T* const lane = values_[point / kLanes] + point % kLanes;
    for (size_t j = 0, column_count = columns(); j < column_count; ++j)
      lane[j * kLanes] = static_cast<T>(values[j]);
  }

 private:
  Matrix<T> values_;
};

// Distances are computed from differences, which avoids cancellation and makes them bitwise
// symmetric. DistanceJob<float> supports only squared_distance.
enum class Score { squared_distance, manhattan, dot };

// Row i of `out` receives the scores of rows[i] against the blocks [first_block, last_block).
template <class T>
struct DistanceJob {
  std::span<const T* const> rows;
  const PointBlocks<T>& points;
  size_t first_block, last_block;
  MatrixView<T> out;
  Score score = Score::squared_distance;
};
extern const Kernel<void(const std::variant<DistanceJob<float>, DistanceJob<double>>& job)>
    score_blocks;

// out[lane] = the dot product of sparse row `row` with point `lane` of `block`.
extern const Kernel<void(const SparseInput& rows, size_t row, const double* block, double* out)>
    compute_sparse_dots;

}  // namespace nearfield::linalg
