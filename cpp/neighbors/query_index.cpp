#include "neighbors/query_index.hpp"

#include <cmath>

#include "neighbors/beam_search.hpp"
#include "neighbors/byte_space.hpp"
#include "neighbors/exact.hpp"
#include "neighbors/recall.hpp"
#include "neighbors/rerank.hpp"

namespace nearfield::neighbors {
namespace {

// A beam search scores a point in about half the time that the tile takes for a block. It is still
// preferred at a few times the cost of a full block, because a single query cannot fill a block.
constexpr double kMaxVisitedFraction = 0.25;

Layers load_or_build_layers(Context& context, const Points& points, double target_recall,
                            std::uint64_t seed, std::optional<Layers> saved_layers) {
  if (saved_layers) {
    validate_layers(*saved_layers, points);
    return std::move(*saved_layers);
  }
  return target_recall >= 1 ? Layers{make_identity_permutation(points.size()), {}}
                            : build_layers(context, points, target_recall, seed);
}

std::unique_ptr<Space> make_index_space(Context& context, const Points& points,
                                        const Layers& layers) {
  if (layers.cell_offsets.size() == 0) return points.make_space(context, layers.order);
  return std::make_unique<ByteSpace>(context, *points.dense_rows(), layers.order);
}

// The tile scores a point about ten times as fast as a beam search does.
constexpr size_t kTileSpeedup = 10;

// A batch of this size per cell keeps the tile busy, and bounds the memory of the probes.
constexpr size_t kQueriesPerCell = 64;

// The probes grow with the beam, so that the beam width is the only parameter to calibrate.
size_t get_probe_count(size_t beam_width, size_t k, size_t cell_count) {
  return std::min(cell_count,
                  2 + k / 16 + static_cast<size_t>(2 * (beam_width - k) / std::sqrt(k + 1)));
}

}  // namespace

QueryIndex::QueryIndex(Context& context, const Input& input, Metric metric, double target_recall,
                       std::uint64_t seed, std::optional<Layers> layers)
    : points_(make_points(context, input, metric)),
      layers_(load_or_build_layers(
          context, *points_, std::holds_alternative<linalg::SparseInput>(input) ? 1 : target_recall,
          seed, std::move(layers))),
      space_(make_index_space(context, *points_, layers_)),
      source_(input, *points_, *space_),
      inverse_order_(invert_permutation(layers_.order)),
      lookup_(context, input) {
  if (space_->byte_codes()) cells_.emplace(context, *space_->byte_codes(), layers_.cell_offsets);
}

struct QueryIndex::BeamSearchResult {
  NeighborLists lists;
  Array<bool> is_complete;  // false if the query reached fewer than k points
  size_t scored_count = 0;
};

// Writes the result for query_points[i] at index first + i.
void QueryIndex::search_batch(Context& context, const BeamSearch& search,
                              std::span<const Index> query_points,
                              std::span<const Index> equal_rows, size_t first,
                              BeamSearchResult& result) const {
  const size_t query_count = query_points.size(), k = result.lists.k();
  const auto get_equal_point = [&](Index query) {
    const Index row = equal_rows.empty() ? -1 : equal_rows[query_points[query]];
    return row < 0 ? -1 : inverse_order_[row];
  };
  std::optional<CellProbes> probes;
  if (cells_) {
    const size_t probe_count = get_probe_count(search.beam_width, k, cells_->cell_count());
    const ByteSpace batch(context, static_cast<const ByteSpace&>(search.queries), query_points);
    // The extra entry is for a fitted point that excludes itself.
    probes = cells_->probe(context, *batch.byte_codes(), probe_count,
                           round_up(search.beam_width + 1, CandidateLists::kSizeMultiple));
    result.scored_count += query_count * probe_count * size() / cells_->cell_count() / kTileSpeedup;
  }
  struct QueryEntry {
    Index nearest_point, query;
    auto operator<=>(const QueryEntry&) const = default;
  };
  std::vector<QueryEntry> order(query_count);
  parallel_for(context, query_count, 4 * kLanes, [&](Chunk chunk) {
    for (auto query = static_cast<Index>(chunk.begin); size_t(query) < chunk.end; ++query) {
      const Index equal_point = get_equal_point(query);
      order[query] = {equal_point >= 0 ? equal_point
                      : probes         ? get_key_index(probes->lists.at(query, 0))
                                       : find_entry_point(search, query_points[query]),
                      query};
    }
  });
  // Consecutive queries then visit the same points while those are in the cache.
  std::sort(order.begin(), order.end());

  const size_t grain =
      std::clamp<size_t>(query_count / 64, kLanes, 1 + 8192 / search.beam_width + kLanes);
  result.scored_count += parallel_sum(context, query_count, grain, [&](Chunk chunk) {
    std::vector<Key> nearest(k);
    size_t chunk_scored_count = 0;
    for (size_t i = chunk.begin; i < chunk.end; ++i) {
      const auto [nearest_point, query] = order[i];
      BeamStart start{nearest_point};
      if (probes) {
        start = {get_equal_point(query),
                 probes->lists.get_list(query),
                 {probes->cells[query], probes->cells.columns},
                 layers_.cell_offsets.data()};
      }
      const std::optional<size_t> scored_count =
          search_base_layer(search, query_points[query], start, nearest);
      result.is_complete[first + query] = scored_count.has_value();
      for (size_t rank = 0; rank < k; ++rank) result.lists.at(first + query, rank) = nearest[rank];
      chunk_scored_count += scored_count.value_or(0);
    }
    return chunk_scored_count;
  });
}

// Fitted points exclude themselves. A query that cannot reach k points falls back to exact search.
QueryIndex::BeamSearchResult QueryIndex::run_beam_search(Context& context, const Space& queries,
                                                         std::span<const Index> query_points,
                                                         std::span<const Index> equal_rows,
                                                         size_t k, size_t beam_width) const {
  BeamSearchResult result{NeighborLists(query_points.size(), k), Array<bool>(query_points.size())};
  const BeamSearch search{static_cast<const DenseRowSpace&>(*space_), layers_.links, beam_width,
                          queries};
  const size_t batch_size = cells_ ? kQueriesPerCell * cells_->cell_count() : query_points.size();
  for (size_t first = 0; first < query_points.size(); first += batch_size) {
    const size_t count = std::min(batch_size, query_points.size() - first);
    search_batch(context, search, query_points.subspan(first, count), equal_rows, first, result);
  }
  std::vector<Index> failed_queries, list_indices;
  for (size_t i = 0; i < query_points.size(); ++i) {
    if (result.is_complete[i]) continue;
    failed_queries.push_back(query_points[i]), list_indices.push_back(static_cast<Index>(i));
  }
  if (failed_queries.empty()) return result;
  const NeighborLists exact_lists = run_exact_search(context, *space_, queries, failed_queries, k);
  for (size_t i = 0; i < list_indices.size(); ++i) {
    for (size_t rank = 0; rank < k; ++rank)
      result.lists.at(list_indices[i], rank) = exact_lists.at(i, rank);
  }
  result.scored_count += failed_queries.size() * size() / kLanes;
  return result;
}

size_t QueryIndex::calibrate_beam_width(Context& context, const SearchOptions& options) const {
  const double max_scored_count = kMaxVisitedFraction * static_cast<double>(size());
  if (layers_.links.empty() || options.target_recall >= 1 || 10.0 * options.k > max_scored_count)
    return 0;
  const RecallSample sample(context, *space_, options.k, options.target_recall,
                            Random(options.seed));
  for (size_t beam_width = std::max<size_t>(options.k, 8); beam_width < size();
       beam_width += beam_width / 7) {
    const BeamSearchResult result =
        run_beam_search(context, *space_, sample.points(), {}, options.k, beam_width);
    if (result.scored_count > max_scored_count * sample.points().size()) break;
    const Recall recall =
        sample.compute_recall(result.lists, make_identity_permutation(sample.points().size()));
    if (recall.mean - recall.standard_error >= options.target_recall) return beam_width;
  }
  return 0;
}

QueryIndex::QueryResult QueryIndex::query(Context& context, const Input& input, size_t k,
                                          size_t beam_width, bool float64_distances) const {
  const auto rows = points_->make_query_points(context, input);
  const Array<Index> query_points = make_identity_permutation(rows->size());
  const auto queries = rows->make_space(context, query_points, space_.get());
  Array<Index> equal_rows = lookup_.find(context, input);
  if (beam_width == 0) {
    return {find_exact_neighbors(context, source_, {input, *rows, *queries}, query_points,
                                 query_points, k, float64_distances),
            std::move(equal_rows)};
  }
  const NeighborLists lists =
      run_beam_search(context, *queries, query_points, equal_rows, k, beam_width).lists;
  return {
      GraphWriter{*points_, *space_, *queries}.write(context, lists, k, query_points, query_points),
      std::move(equal_rows)};
}

}  // namespace nearfield::neighbors
