// Exact search in float64: float32 candidates, reranked wherever rounding could change the order.
#pragma once

#include "neighbors/float64_scorer.hpp"
#include "neighbors/graph.hpp"

namespace nearfield::neighbors {

struct Candidate {
  double score;
  Index row, point;  // the index in the input, which breaks ties, and the index in the space

  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && row < other.row);
  }
};

// Replaces each row of `nearest`, which holds sorted candidates of one of `query_points`, by the
// nearest points in float64. The last candidate's score must be a float64 score. With `components`,
// it skips the points that are in the query's component.
void search_within_bounds(Context& context, const Float64Scorer& scorer,
                          std::span<const Index> query_points, MatrixView<Candidate> nearest,
                          const Index* components = nullptr);

// The k nearest fitted rows of query_points[i], as row destinations[i] of the graph. If `queries`
// is `fitted`, a row is not its own neighbor. `float64_distances` selects Graph::float64_distances.
Graph find_exact_neighbors(Context& context, const SourceRows& fitted, const SourceRows& queries,
                           std::span<const Index> query_points, std::span<const Index> destinations,
                           size_t k, bool float64_distances, std::string_view stage = {});

}  // namespace nearfield::neighbors
