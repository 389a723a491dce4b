// The passes of a cell search: each point is scored against the points of its nearest cells, and
// then against the neighbors of its neighbors.
#pragma once

#include "neighbors/candidate_lists.hpp"
#include "neighbors/cells.hpp"

namespace nearfield::neighbors {

// Points in the order of their cells.
struct CellLayout {
  size_t cell_count() const { return offsets.size() - 1; }

  Array<Index> offsets;        // cell c holds the points [offsets[c], offsets[c + 1])
  Matrix<Cell> nearest_cells;  // of each point, starting with its own
};

class CellJoin {
 public:
  // Fills each list from the point's own cell, which is its first probe. Requires
  // list_size < codes.size().
  CellJoin(Context& context, const ByteCodes& codes, const CellLayout& layout, size_t list_size);

  // Scores each point against its nearest `probe_count` cells, except those already probed.
  void probe_cells(size_t probe_count);

  // Scores each point against the links of its links that no probe has paired it with.
  void join_neighbors(size_t forward_degree, size_t reverse_degree);

  const CandidateLists& lists() const { return lists_; }
  CandidateLists release_lists() { return std::move(lists_); }

 private:
  Context& context_;
  const ByteCodes& codes_;
  const CellLayout& layout_;
  const Array<Index> all_points_;
  std::vector<CellSegment> segments_;
  CandidateLists lists_;
  size_t probe_count_ = 1;
};

}  // namespace nearfield::neighbors
