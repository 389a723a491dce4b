// The Leiden algorithm for modularity (Traag, Waltman and van Eck, 2019).
#pragma once

#include "base/parallel.hpp"

namespace nearfield::cluster {

struct LeidenOptions {
  double resolution;       // a higher one gives more and smaller communities
  size_t iteration_count;  // each starts from the previous result, and costs less than the first
  std::uint64_t seed;
};

// Returns the community of each vertex, numbered in order of first occurrence. Every community is
// connected. `graph` must be symmetric, with positive weights; it may repeat edges and have loops.
Array<Index> find_communities(Context& context, SparseView graph, LeidenOptions options);

}  // namespace nearfield::cluster
