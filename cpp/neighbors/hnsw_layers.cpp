#include "neighbors/hnsw_layers.hpp"

#include <stdexcept>
#include <string>

#include "neighbors/beam_search.hpp"
#include "neighbors/cell_search.hpp"
#include "neighbors/search.hpp"

namespace nearfield::neighbors {
namespace {

constexpr size_t kMaxEntryPoints = 64;
constexpr size_t kMaxForwardLinks = 24;

// Reverse links are added in order of rank, so that few points are unreachable.
void add_reverse_links(Context& context, Matrix<Index>& links,
                       const Array<std::uint8_t>& forward_counts) {
  Array<std::uint8_t> link_counts = make_copy<std::uint8_t>(forward_counts);
  parallel_for(context, links.rows, ceil_div(links.rows, context.threads()), [&](Chunk targets) {
    for (size_t rank = 0; rank < kMaxForwardLinks; ++rank) {
      for (size_t source = 0; source < links.rows; ++source) {
        if (rank >= forward_counts[source]) continue;
        const size_t target = links[source][rank];
        if (target < targets.begin || target >= targets.end || link_counts[target] == kLinkCount)
          continue;
        Index* const row = links[target];
        if (std::count(row, row + forward_counts[target], static_cast<Index>(source)) > 0) continue;
        row[link_counts[target]++] = static_cast<Index>(source);
      }
      context.checkpoint(targets.worker);
    }
  });
}

// `Lists` is NeighborLists or CandidateLists.
template <class Lists>
Matrix<Index> link_layer(Context& context, const Space& space, const Lists& lists, size_t layer) {
  Matrix<Index> links(space.size(), kLinkCount);
  Array<std::uint8_t> forward_counts(space.size());
  parallel_for(context, links.rows, 256, [&](Chunk chunk) {
    std::vector<Key> neighbors(lists.k());
    for (size_t point = chunk.begin; point < chunk.end; ++point) {
      for (size_t rank = 0; rank < lists.k(); ++rank) neighbors[rank] = lists.at(point, rank);
      std::fill_n(links[point], kLinkCount, static_cast<Index>(point));
      forward_counts[point] = static_cast<std::uint8_t>(select_links(
          static_cast<const DenseRowSpace&>(space), neighbors, kMaxForwardLinks, links[point]));
    }
  });
  add_reverse_links(context, links, forward_counts);
  for (Index& point : links.values) point <<= kLayerBits * layer;
  return links;
}

// Restricts the trees to the points of the next layer.
Forest subsample_forest(const Forest& forest) {
  constexpr Index kStep = 1 << kLayerBits;
  const size_t point_count = get_layer_size(forest.order.size(), 1);
  Forest upper_forest{Array<Index>(point_count), {}};
  for (size_t point = 0; point < point_count; ++point)
    upper_forest.order[point] = forest.order[point * kStep];
  for (const Array<Index>& tree : forest.trees) {
    Index* output = upper_forest.trees.emplace_back(point_count).data();
    for (const Index point : tree) {
      if (point % kStep == 0) *output++ = point / kStep;
    }
  }
  return upper_forest;
}

}  // namespace

Layers build_layers(Context& context, const Points& points, double target_recall,
                    std::uint64_t seed) {
  // Approximate neighbors give good links. More candidates are worthwhile only for a high recall.
  const SearchOptions options{
      .k = target_recall > 0.95 ? 32u : 16u, .target_recall = 0.9, .seed = seed};
  // The links only have to reach the neighbors outside the probed cells, which are the hardest to
  // find, so recall matters more than their number.
  const SearchOptions cell_options{
      .k = 20, .target_recall = target_recall > 0.95 ? 0.97 : 0.9, .seed = seed};
  if (auto cells = search_cells(context, points, cell_options)) {
    // An empty cell has no centroid, so it must not take a query's probe.
    Array<Index>& offsets = cells->cell_offsets;
    Index* const offsets_end = std::unique(offsets.begin(), offsets.end());
    Layers layers{
        make_copy(cells->space->order()), {}, make_copy<Index>({offsets.begin(), offsets_end})};
    layers.links.push_back(link_layer(context, *cells->space, cells->lists, 0));
    return layers;
  }
  Forest forest = build_forest(context, points, options);
  Layers layers{make_copy<Index>(forest.order), {}};
  for (; !forest.trees.empty() && forest.order.size() > kMaxEntryPoints;
       forest = subsample_forest(forest)) {
    const auto space = points.make_space(context, forest.order);
    const SearchResult result = search_neighbors(context, *space, forest, options);
    layers.links.push_back(link_layer(context, *space, result.lists, layers.links.size()));
  }
  return layers;
}

void validate_layers(const Layers& layers, const Points& points) {
  const size_t point_count = points.size();
  const auto is_in_range = [&](Index point) { return static_cast<size_t>(point) < point_count; };
  const Array<Index>& order = layers.order;
  bool is_valid =
      order.size() == point_count && std::all_of(order.begin(), order.end(), is_in_range) &&
      layers.links.size() * kLayerBits <= 32 && (layers.links.empty() || points.dense_rows());
  std::vector<bool> is_listed(point_count);
  for (size_t i = 0; is_valid && i < point_count; ++i) {
    is_valid = !is_listed[order[i]];
    is_listed[order[i]] = true;
  }
  for (size_t layer = 0; is_valid && layer < layers.links.size(); ++layer) {
    const Matrix<Index>& links = layers.links[layer];
    is_valid = links.rows == get_layer_size(point_count, layer) && links.columns == kLinkCount &&
               std::all_of(links.values.begin(), links.values.end(), is_in_range);
  }
  if (const Array<Index>& offsets = layers.cell_offsets; offsets.size() > 0) {
    is_valid = is_valid && layers.links.size() == 1 && ByteSpace::is_supported(points) &&
               offsets[0] == 0 && offsets.size() <= std::min(kMaxCellCount, point_count) + 1 &&
               std::ranges::is_sorted(offsets) &&
               static_cast<size_t>(offsets[offsets.size() - 1]) == point_count;
  }
  if (!is_valid) {
    throw std::invalid_argument("layers is corrupt or does not match the " +
                                std::to_string(point_count) + " fitted rows; refit the index");
  }
}

}  // namespace nearfield::neighbors
