// The all-points search: the stopping rule of NN-descent, and the choice of exact search instead.
#pragma once

#include <optional>

#include "base/parallel.hpp"
#include "neighbors/points.hpp"

namespace nearfield::neighbors {

struct SearchOptions {
  size_t k = 15;  // below the number of points
  // The fraction of the true neighbors to find; 1 selects the exact search.
  double target_recall = 0.99;
  std::uint64_t seed = 0;
};

// Whether the exact search is required, or is faster than any approximate search.
bool prefers_exact(size_t point_count, ScanCosts costs, const SearchOptions& options);

// The trees that initialize NN-descent. `order` is the leaf order of the first tree, and must be
// the order of the space. If another search is certain to be faster, `trees` is empty and `order`
// is the identity.
struct Forest {
  Array<Index> order;
  std::vector<Array<Index>> trees;  // the other trees' leaf orders, as indices into `order`
};
Forest build_forest(Context& context, const Points& points, const SearchOptions& options);

// Returns only Forest::order.
Array<Index> order_points(Context& context, const Points& points, const SearchOptions& options);

struct SearchResult {
  NeighborLists lists;                   // with at least k entries each
  std::optional<double> sampled_recall;  // none after an exact search
};

// Runs NN-descent until a sample reaches the target recall, and increases its parameters whenever
// progress stalls. Falls back to the exact search if that is estimated to be faster. Text-like
// sparse rows use search_by_impact() instead of NN-descent.
SearchResult search_neighbors(Context& context, const Space& space, const Forest& forest,
                              const SearchOptions& options);

// Like search_neighbors(), but returns nullopt instead of running the exact search.
std::optional<SearchResult> search_approximately(Context& context, const Space& space,
                                                 const Forest& forest,
                                                 const SearchOptions& options);

// Like search_approximately(), but starts from `edges`, which lists input rows for each input row.
// The edges only affect the speed: they may be wrong, repeated or out of range. `space` must be in
// the order from order_points().
std::optional<SearchResult> search_from_edges(Context& context, const Points& points,
                                              const Space& space, MatrixView<const Index> edges,
                                              const SearchOptions& options);

}  // namespace nearfield::neighbors
