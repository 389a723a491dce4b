// Scores kLanes sparse queries against sparse candidates.
//
// A score is length(a) + length(b) - 2 overlap(a, b), and only common columns add to the overlap.
// Where that difference cancels, the two rows are subtracted directly.
#pragma once

#include <vector>

#include "neighbors/metric.hpp"
#include "neighbors/top_k.hpp"
#include "structures/sparse_graph.hpp"

namespace nearfield::neighbors {

struct SparsePoints {
  Norm norm;
  Sparse rows;
  Array<float> lengths;            // each row's score against the origin
  Array<float> mean_lengths;       // see SparseRows
  structures::EdgeLists postings;  // per column, the points with an entry, ascending
};

// The overlaps with this many consecutive points are accumulated in a cache-resident table.
inline constexpr size_t kPostingBatchSize = 2048;

struct SparseBlock {
  struct Column {
    Index index;
    const structures::Edge* next;  // the first posting that scan_postings has not reached
  };

  const SparsePoints& source;
  size_t query_count = 0;
  std::array<Index, kLanes> points{};
  std::vector<Column> columns{};     // with an entry in any query, ascending
  Array<std::uint32_t> slots{};      // per column, its index in `columns` plus 1, or 0
  std::vector<float> lane_values{};  // per slot, one value for each lane
  Matrix<float> overlaps{kPostingBatchSize, kLanes, 0.0f};  // zero between scans
};

// Computes the score of two rows from their differences, which avoids cancellation.
float compute_direct_score(const SparsePoints& queries, Index query, const SparsePoints& points,
                           Index point);

// Implement Scanner::scan, which reads each candidate's row, and Scanner::scan_sequential, which
// reads only the postings of the queries' columns. Both sum in column order, so their bits agree.
extern const Kernel<void(const SparsePoints& points, const SparseBlock& queries,
                         std::span<const Index> candidates, TopKSelector& top_k)>
    scan_sparse_rows;
extern const Kernel<void(const SparsePoints& points, SparseBlock& queries, size_t begin, size_t end,
                         TopKSelector& top_k)>
    scan_postings;

}  // namespace nearfield::neighbors
