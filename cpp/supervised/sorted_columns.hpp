// The columns of the training data, each sorted once per tree.
#pragma once

#include <limits>

#include "base/parallel.hpp"
#include "linalg/row_blocks.hpp"

namespace nearfield::supervised {

// A rank has the same order and sign as its value. Zeros are omitted, so sparse and dense input
// share one code path whose cost is proportional to the nonzero entries.
struct RankedEntry {
  Index rank, row;
};
inline constexpr Index kMissingRank = std::numeric_limits<Index>::max();

// The entries of one column for a subset of the rows, in ascending order of rank.
struct ColumnSegment {
  RankedEntry* entries;
  Index size, column;
};

struct SortedColumns {
  Array<RankedEntry> entries;
  std::vector<ColumnSegment> segments;  // one per column
};

// Sorts only the entries of `rows`. Throws invalid_argument with the row index for an infinite
// value.
SortedColumns sort_columns(Context& context, const linalg::Input& input,
                           std::span<const Index> rows);

double get_value(const linalg::Input& input, Index row, Index column);

[[noreturn]] void throw_infinity_error(size_t row);

}  // namespace nearfield::supervised
