// Exact float32 search: by brute force, or with a k-d tree in low dimensions.
#pragma once

#include "base/parallel.hpp"
#include "neighbors/space.hpp"

namespace nearfield::neighbors {

// Per-thread scratch space for a block of queries.
struct Searcher {
  Searcher(const Space& space, const Space& queries, size_t k)
      : scanner(space.make_scanner(queries)), top_k(k) {}

  std::unique_ptr<Scanner> scanner;
  TopKSelector top_k;
};

// Finds the k nearest points of each of `query_points`, breaking ties by the lower index. If
// `queries` is `space`, no point is its own neighbor. Reports progress if `stage` is not empty.
NeighborLists run_exact_search(Context& context, const Space& space, const Space& queries,
                               std::span<const Index> query_points, size_t k,
                               std::string_view stage = {});

}  // namespace nearfield::neighbors
