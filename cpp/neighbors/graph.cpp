#include "neighbors/graph.hpp"

#include <cmath>

#include "neighbors/candidate_scorer.hpp"
#include "neighbors/cell_search.hpp"
#include "neighbors/rerank.hpp"

namespace nearfield::neighbors {

DistanceScale::DistanceScale(const Points& points)
    : is_squared(points.metric() == Metric::euclidean), factor(1 / points.scaling().scale()) {
  // Between unit vectors, the squared distance is twice the cosine distance.
  if (points.scaling().norm() != linalg::RowNorm::none) factor *= factor / 2;
  if (std::abs(std::ilogb(factor) + 20) > 90) unit = std::exchange(factor, 1);
}

void GraphWriter::write_row(std::span<Key> keys, Index query, Graph& graph,
                            Index destination) const {
  const float min_reliable_score = queries.min_reliable_score(query);
  for (Key& key : keys) {
    const Index point = get_key_index(key);
    double score = get_key_score(key);
    if (score < min_reliable_score) score = space.compute_precise_score(queries, query, point);
    const double distance = scale.is_squared ? std::sqrt(static_cast<float>(score)) : score;
    key = make_key(static_cast<float>(distance * scale.factor), space.row(point));
  }
  if (!std::is_sorted(keys.begin(), keys.end())) std::sort(keys.begin(), keys.end());
  std::transform(keys.begin(), keys.end(), graph.indices[destination], get_key_index);
  std::transform(keys.begin(), keys.end(), graph.distances[destination], get_key_score);
}

Graph GraphWriter::write(Context& context, const NeighborLists& lists, size_t k,
                         std::span<const Index> query_points,
                         std::span<const Index> destinations) const {
  Graph graph = allocate_graph(query_points.size(), k);
  parallel_for(context, query_points.size(), round_up(compute_grain(16 * k), kLanes),
               [&](Chunk chunk) {
                 std::vector<Key> keys(k);
                 for (size_t i = chunk.begin; i < chunk.end; ++i) {
                   for (size_t rank = 0; rank < k; ++rank) keys[rank] = lists.at(i, rank);
                   write_row(keys, query_points[i], graph, destinations[i]);
                 }
               });
  return graph;
}

namespace {

// Converts the `result` of an approximate search, or runs the exact search if there is none.
Graph complete_graph(Context& context, const Input& input, const Points& points, const Space& space,
                     std::span<const Index> order, const std::optional<SearchResult>& result,
                     size_t k, bool float64_distances) {
  const Array<Index> all_points = make_identity_permutation(points.size());
  Graph graph;
  if (result) {
    graph = GraphWriter{points, space, space}.write(context, result->lists, k, all_points, order);
    graph.sampled_recall = result->sampled_recall;
  } else {
    const SourceRows rows(input, points, space);
    graph = find_exact_neighbors(context, rows, rows, all_points, order, k, float64_distances,
                                 kSearchStage);
  }
  context.progress.report(kSearchStage, 1);
  return graph;
}

std::optional<Graph> build_graph_from_cells(Context& context, const Points& points,
                                            const SearchOptions& options) {
  std::optional<CellSearchResult> result = search_cells(context, points, options);
  if (!result) return {};
  const Array<Index> all_points = make_identity_permutation(points.size());
  const Matrix<Index> candidates = release_candidates(context, *result);
  const ByteSpace& space = *result->space;
  const GraphWriter writer{points, space, space};
  Graph graph = writer.allocate_graph(points.size(), options.k);
  score_candidates(context, space, all_points, candidates, [&](size_t point, std::span<Key> keys) {
    writer.write_row(keys.first(options.k), all_points[point], graph, space.row(point));
  });
  graph.sampled_recall = result->sampled_recall;
  context.progress.report(kSearchStage, 1);
  return graph;
}

}  // namespace

Graph build_knn_graph(Context& context, const Input& input, Metric metric,
                      const SearchOptions& options, bool float64_distances) {
  const auto points = make_points(context, input, metric);
  context.progress.report(kSearchStage, 0);
  if (auto graph = build_graph_from_cells(context, *points, options)) return std::move(*graph);
  const Forest forest = build_forest(context, *points, options);
  const auto space = points->make_space(context, forest.order);
  const auto result = search_approximately(context, *space, forest, options);
  return complete_graph(context, input, *points, *space, forest.order, result, options.k,
                        float64_distances);
}

Graph widen_knn_graph(Context& context, const Input& input, Metric metric,
                      MatrixView<const Index> edges, const SearchOptions& options) {
  const auto points = make_points(context, input, metric);
  context.progress.report(kSearchStage, 0);
  // The cell search is faster from scratch than NN-descent is from the edges.
  if (auto graph = build_graph_from_cells(context, *points, options)) return std::move(*graph);
  const Array<Index> order = order_points(context, *points, options);
  const auto space = points->make_space(context, order);
  const auto result = search_from_edges(context, *points, *space, edges, options);
  return complete_graph(context, input, *points, *space, order, result, options.k, false);
}

Graph find_sample_neighbors(Context& context, const Input& input, Metric metric,
                            std::span<const Index> queries, size_t k) {
  const auto points = make_points(context, input, metric);
  const auto space = points->make_space(context, make_identity_permutation(points->size()));
  const SourceRows rows(input, *points, *space);
  return find_exact_neighbors(context, rows, rows, queries,
                              make_identity_permutation(queries.size()), k, false);
}

}  // namespace nearfield::neighbors
