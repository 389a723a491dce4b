// The approximate all-points search for text-like sparse rows.
//
// Each point takes candidates from a budget of postings, and scores them exactly. No point depends
// on the list of another, so a sample gives the recall and the cost of a budget before the search.
#pragma once

#include "neighbors/recall.hpp"
#include "neighbors/search.hpp"

namespace nearfield::neighbors {

// Whether the points are text-like, and so many that search_by_impact() should be the fastest.
bool prefers_impact_search(size_t point_count, ScanCosts costs, const SearchOptions& options);

// Searches with the smallest budget at which `sample` reaches the target recall. Returns nullopt if
// the exact search is faster. Requires prefers_impact_search().
std::optional<SearchResult> search_by_impact(Context& context, const Space& space,
                                             const RecallSample& sample,
                                             const SearchOptions& options);

}  // namespace nearfield::neighbors
