// The all-points search for wide rows, on byte codes.
//
// The exact neighbors of a sample select the number of probes and the list size, and then measure
// the recall.
#pragma once

#include "neighbors/byte_space.hpp"
#include "neighbors/candidate_lists.hpp"
#include "neighbors/search.hpp"

namespace nearfield::neighbors {

struct CellSearchResult {
  std::unique_ptr<ByteSpace> space;  // in the order of the cells
  Array<Index> cell_offsets;         // see CellLayout
  CandidateLists lists;
  size_t candidate_count;  // the k nearest of this many entries of a list have the sampled recall
  double sampled_recall;
};

// Returns nullopt if another search is faster: if the rows
// are narrow or few, if the codes are too coarse to rank their neighbors, or if the cells do not
// separate them.
std::optional<CellSearchResult> search_cells(Context& context, const Points& points,
                                             const SearchOptions& options);

// Returns each point's candidates, and frees the lists and the codes of `result`, which together
// are larger than a graph.
Matrix<Index> release_candidates(Context& context, CellSearchResult& result);

}  // namespace nearfield::neighbors
