// Single-query beam search through the layers of an HNSW graph (Malkov and Yashunin 2018).
#pragma once

#include "neighbors/cells.hpp"
#include "neighbors/dense_row_space.hpp"

namespace nearfield::neighbors {

// Layer l links every (16^l)-th point. Points are numbered by locality, so the sample is uniform.
inline constexpr size_t kLayerBits = 4;
// The links per point. Unused slots hold the point itself.
inline constexpr size_t kLinkCount = 32;

constexpr size_t get_layer_size(size_t point_count, size_t layer) {
  return ceil_div(point_count, size_t{1} << kLayerBits * layer);
}

// A search keeps the `beam_width` nearest visited points, and expands the links of each.
struct BeamSearch {
  const DenseRowSpace& points;
  std::span<const Matrix<Index>> layers;
  size_t beam_width;
  const Space& queries;  // of the same type; if this is `points`, a query excludes itself
};

// Searches the upper layers, and returns the entry point for the base layer.
extern const Kernel<Index(const BeamSearch& search, Index query)> find_entry_point;

// Where a search of the base layer starts.
struct BeamStart {
  Index entry = -1;  // -1 for none
  // The points of `cells` count as visited, and `seeds` holds the nearest of them by code score.
  std::span<const Key> seeds{};
  std::span<const Cell> cells{};
  const Index* cell_offsets = nullptr;
};

// Searches the base layer, and fills `nearest` with sorted float32 scores. Returns the number of
// points scored, or nullopt if fewer than nearest.size() are reachable.
extern const Kernel<std::optional<size_t>(const BeamSearch& search, Index query,
                                          const BeamStart& start, std::span<Key> nearest)>
    search_base_layer;

// Writes up to `max_link_count` of the sorted `neighbors` to `links`, and returns their count.
// Skips a neighbor that is much nearer to a selected one, through which a search can reach it.
extern const Kernel<size_t(const DenseRowSpace& points, std::span<const Key> neighbors,
                           size_t max_link_count, Index* links)>
    select_links;

}  // namespace nearfield::neighbors
