#include "neighbors/sparse_candidates.hpp"

#include <cmath>

#include "neighbors/top_k.hpp"

namespace nearfield::neighbors {

using structures::Edge;
using structures::EdgeLists;

EdgeLists sort_postings_by_impact(Context& context, const EdgeLists& postings) {
  EdgeLists sorted{make_copy<Offset>(postings.offsets), Array<Edge>(postings.edges.size())};
  parallel_for(context, postings.offsets.size() - 1, 16, [&](Chunk chunk) {
    for (size_t column = chunk.begin; column < chunk.end; ++column) {
      Edge* const begin = sorted.edges.data() + sorted.offsets[column];
      Edge* const end = std::ranges::copy(postings.get_edges(column), begin).out;
      std::sort(begin, end, [](Edge left, Edge right) {
        return make_key(std::abs(left.weight), right.vertex) >
               make_key(std::abs(right.weight), left.vertex);
      });
      if (end - begin > 1024) context.checkpoint(chunk.worker);
    }
  });
  return sorted;
}

}  // namespace nearfield::neighbors
