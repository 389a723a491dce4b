// The layers of an HNSW graph, built in bulk from k-nearest-neighbor graphs.
#pragma once

#include "neighbors/points.hpp"

namespace nearfield::neighbors {

struct Layers {
  Array<Index> order;                // the row of each point
  std::vector<Matrix<Index>> links;  // see beam_search.hpp; empty selects the exact search
  // If not empty, the points are byte codes in the order of these cells (see CellIndex), which
  // replace the upper layers.
  Array<Index> cell_offsets{};
};

// Builds links only for dense points, and only if there are enough for a beam search to be faster.
Layers build_layers(Context& context, const Points& points, double target_recall,
                    std::uint64_t seed);

// Throws invalid_argument unless `layers` is well formed and fits `points`.
void validate_layers(const Layers& layers, const Points& points);

}  // namespace nearfield::neighbors
