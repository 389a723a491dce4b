// The first step of a query of byte codes: a scan of the cells that are nearest to it.
#pragma once

#include "neighbors/candidate_lists.hpp"
#include "neighbors/cells.hpp"

namespace nearfield::neighbors {

// The result for each query. It does not depend on the other queries.
struct CellProbes {
  Matrix<Cell> cells;    // nearest first
  CandidateLists lists;  // the nearest points of those cells; may end with empty keys
};

class CellIndex {
 public:
  // Cell c holds the points [offsets[c], offsets[c + 1]). The arguments must outlive this object.
  CellIndex(Context& context, const ByteCodes& codes, std::span<const Index> offsets);

  size_t cell_count() const { return centroids_.size(); }

  // Requires probe_count <= cell_count(), and a list_size that CandidateLists accepts.
  CellProbes probe(Context& context, const ByteCodes& queries, size_t probe_count,
                   size_t list_size) const;

 private:
  CellProbes probe_by_query(Context& context, const ByteCodes& queries, size_t probe_count,
                            CandidateLists lists) const;
  CellProbes probe_by_cell(Context& context, const ByteCodes& queries, size_t probe_count,
                           CandidateLists lists) const;

  const ByteCodes& codes_;
  std::span<const Index> offsets_;
  Array<Index> all_points_;
  std::vector<CellSegment> segments_;
  ByteCodes centroids_;
};

}  // namespace nearfield::neighbors
