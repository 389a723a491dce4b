// Builds the k-nearest-neighbor graph of the input rows.
#pragma once

#include "neighbors/points.hpp"
#include "neighbors/search.hpp"

namespace nearfield::neighbors {

// Each row is sorted by distance and then by index.
struct Graph {
  Matrix<Index> indices;
  Matrix<float> distances;
  double unit = 1;  // multiplies the distances; 1 unless float32 could not hold the products
  std::optional<double> sampled_recall{};  // none after an exact search
  Matrix<double> float64_distances{};      // replaces `distances` if requested from an exact search
};

// distance = (is_squared ? sqrt(score) : score) * factor * unit
struct DistanceScale {
  explicit DistanceScale(const Points& points);

  bool is_squared;
  double factor, unit = 1;  // see Graph::unit
};

// No row is its own neighbor.
Graph build_knn_graph(Context& context, const Input& input, Metric metric,
                      const SearchOptions& options, bool float64_distances);

// Like build_knn_graph(), but starts from `edges`, the indices of a graph with fewer neighbors.
Graph widen_knn_graph(Context& context, const Input& input, Metric metric,
                      MatrixView<const Index> edges, const SearchOptions& options);

// Finds the exact neighbors of only the rows in `queries`. No row is its own neighbor.
Graph find_sample_neighbors(Context& context, const Input& input, Metric metric,
                            std::span<const Index> queries, size_t k);

// Converts scores between the points of a space to distances between input rows.
struct GraphWriter {
  const Points& points;
  const Space& space;  // of `points`
  const Space& queries;
  const DistanceScale scale{points};

  Graph allocate_graph(size_t row_count, size_t k) const {
    return {{row_count, k}, {row_count, k}, scale.unit};
  }

  // Writes the sorted `keys` of a query, which it overwrites, as row `destination` of `graph`.
  void write_row(std::span<Key> keys, Index query, Graph& graph, Index destination) const;

  // List i belongs to query_points[i], and becomes row destinations[i] of the graph.
  Graph write(Context& context, const NeighborLists& lists, size_t k,
              std::span<const Index> query_points, std::span<const Index> destinations) const;
};

}  // namespace nearfield::neighbors
