// Full and iceberg cubes by bottom-up computation (BUC; Beyer and Ramakrishnan 1999).
//
// The rows of a cell are partitioned by each later dimension in turn. A partition with fewer than
// min_count rows is pruned with all its descendant cells. If there are far fewer possible keys than
// rows, rows with equal keys are aggregated first.
#pragma once

#include <limits>
#include <vector>

#include "base/parallel.hpp"

namespace nearfield::tables {

inline constexpr Index kAll = -1;

template <class Measure>
struct Aggregate {
  using Sum = std::conditional_t<std::is_integral_v<Measure>, __int128_t, double>;
  using Limits = std::numeric_limits<Measure>;

  static constexpr Measure kHighest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static constexpr Measure kLowest = Limits::has_infinity ? -Limits::infinity() : Limits::min();

  Sum sum = 0;
  Measure min = kHighest, max = kLowest;
  Index row_count = 0, missing_count = 0;
};

template <class Measure>
struct Facts {
  MatrixView<const Index> codes;  // non-negative; one matrix row per dimension
  const Measure* measure;
  const bool* is_missing;                             // null if no measure value is missing
  const Aggregate<Measure>* preaggregated = nullptr;  // replaces `measure` and `missing`
};

// In depth-first order from the grand total, with each dimension's codes ascending.
template <class Measure>
struct Cells {
  std::vector<Index> keys;  // row-major; for each cell, a code or kAll per dimension
  std::vector<Aggregate<Measure>> aggregates;
};

struct CubeOptions {
  size_t min_count = 1;
  size_t max_cells;  // a larger cube throws std::invalid_argument
};

// Instantiated for double and int64_t.
template <class Measure>
Cells<Measure> compute_cube(Context& context, const Facts<Measure>& facts,
                            const CubeOptions& options);

}  // namespace nearfield::tables
