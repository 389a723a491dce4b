#include "cluster/leiden/leiden.hpp"

#include <numeric>

#include "base/random.hpp"
#include "cluster/leiden/steps.hpp"

namespace nearfield::cluster {
namespace {

// Improves `communities` by a pass on `graph`, and then on ever smaller aggregates of it.
void improve_communities(Context& context, const ModularityGraph& graph,
                         std::span<Index> communities, Random& random) {
  std::vector<Array<Index>> subset_levels;
  Array<Index> labels = make_copy<Index>(communities);
  ModularityGraph level = graph;
  Sparse edges;
  Array<double> volumes;
  while (true) {
    Array<Index> order = make_identity_permutation(labels.size());
    shuffle<Index>(order, random);
    move_vertices(context, level, order, labels);
    Array<Index> subsets =
        refine_communities(context, level, order, labels, compact_labels(labels));
    const size_t subset_count = compact_labels(subsets);
    if (subset_count == labels.size()) break;
    Array<Index> subset_labels(subset_count);
    Array<double> subset_volumes(subset_count, 0);
    for (size_t vertex = 0; vertex < labels.size(); ++vertex) {
      subset_labels[subsets[vertex]] = labels[vertex];
      subset_volumes[subsets[vertex]] += level.volumes[vertex];
    }
    edges = aggregate_graph(context, level.edges, subsets, subset_count);
    labels = std::move(subset_labels), volumes = std::move(subset_volumes);
    level = {edges.view(), volumes, graph.penalty};
    subset_levels.push_back(std::move(subsets));
  }
  // The vertices of the last level are the result: they are connected, and merging them cannot
  // gain.
  labels = make_identity_permutation(labels.size());
  for (; !subset_levels.empty(); subset_levels.pop_back()) {
    for (Index& subset : subset_levels.back()) subset = labels[subset];
    labels = std::move(subset_levels.back());
  }
  std::copy(labels.begin(), labels.end(), communities.begin());
}

}  // namespace

Array<Index> find_communities(Context& context, SparseView graph, LeidenOptions options) {
  Array<double> volumes(graph.rows());
  const double total_volume =
      parallel_sum(context, graph.rows(), graph.compute_row_grain(1 << 16), [&](Chunk chunk) {
        double sum = 0;
        for (size_t vertex = chunk.begin; vertex < chunk.end; ++vertex) {
          sum += volumes[vertex] = std::accumulate(graph.values + graph.offsets[vertex],
                                                   graph.values + graph.offsets[vertex + 1], 0.0);
        }
        return sum;
      });
  Array<Index> communities = make_identity_permutation(graph.rows());
  for (size_t iteration = 0; total_volume > 0 && iteration < options.iteration_count; ++iteration) {
    Random random(options.seed, iteration);
    improve_communities(context, {graph, volumes, options.resolution / total_volume}, communities,
                        random);
  }
  return communities;
}

}  // namespace nearfield::cluster
