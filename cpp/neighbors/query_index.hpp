// An index for the neighbors of query rows. Each row's result depends only on its values.
#pragma once

#include "neighbors/beam_search.hpp"
#include "neighbors/cell_index.hpp"
#include "neighbors/float64_scorer.hpp"
#include "neighbors/graph.hpp"
#include "neighbors/hnsw_layers.hpp"
#include "neighbors/row_lookup.hpp"

namespace nearfield::neighbors {

// Safe to query from several threads at once. The input must outlive it.
class QueryIndex {
 public:
  // Validates `layers` if present. Otherwise builds them, unless `target_recall` is 1.
  QueryIndex(Context& context, const Input& input, Metric metric, double target_recall,
             std::uint64_t seed, std::optional<Layers> layers = {});

  size_t size() const { return space_->size(); }
  const Layers& layers() const { return layers_; }

  // Returns the smallest beam width that reaches the target recall in leave-one-out queries of a
  // sample of the fitted rows, or 0 if the exact search is as fast.
  size_t calibrate_beam_width(Context& context, const SearchOptions& options) const;

  struct QueryResult {
    Graph graph;
    Array<Index> equal_rows;  // the first fitted row that equals each query, or -1
  };
  // `input` must have the fitted format and column count, k <= size(), and `beam_width` must be 0
  // or at least k. A `beam_width` of 0 selects the exact search, to which `float64_distances`
  // applies.
  QueryResult query(Context& context, const Input& input, size_t k, size_t beam_width,
                    bool float64_distances) const;

 private:
  struct BeamSearchResult;
  void search_batch(Context& context, const BeamSearch& search, std::span<const Index> query_points,
                    std::span<const Index> equal_rows, size_t first,
                    BeamSearchResult& result) const;
  BeamSearchResult run_beam_search(Context& context, const Space& queries,
                                   std::span<const Index> query_points,
                                   std::span<const Index> equal_rows, size_t k,
                                   size_t beam_width) const;

  std::unique_ptr<Points> points_;
  Layers layers_;
  std::unique_ptr<Space> space_;
  SourceRows source_;
  Array<Index> inverse_order_;  // the point of each row
  RowLookup lookup_;
  std::optional<CellIndex> cells_;
};

}  // namespace nearfield::neighbors
