// Neighbors from a square matrix of distances.
#pragma once

#include "neighbors/graph.hpp"

namespace nearfield::neighbors {

// Selects the k smallest off-diagonal entries of each row. Throws invalid_argument, with the row
// index, if an entry is negative or not finite.
Graph select_precomputed_neighbors(Context& context, linalg::DenseInput distances, size_t k);

}  // namespace nearfield::neighbors
