// Each community is refined by one thread, independently of the others. A vertex that is still
// alone joins the adjacent subset of the largest gain, so every subset is connected.
#include "cluster/leiden/steps.hpp"

namespace nearfield::cluster {

Array<Index> refine_communities(Context& context, const ModularityGraph& graph,
                                std::span<const Index> order, std::span<const Index> communities,
                                size_t community_count) {
  const SparseView edges = graph.edges;
  const LabelGroups groups(communities, community_count, order);
  Array<Index> subsets = make_identity_permutation(order.size());
  Array<double> volumes = make_copy(graph.volumes);
  Array<std::uint8_t> is_alone(order.size(), 1);
  PerWorker<LabelWeights> worker_weights(context);
  const size_t grain = compute_grain(4 * edges.entries() / community_count);
  parallel_for(context, community_count, grain, [&](Chunk chunk) {
    LabelWeights& weights = worker_weights.get(chunk, order.size());
    for (size_t community = chunk.begin; community < chunk.end; ++community) {
      const std::span<const Index> vertices = groups[community];
      for (size_t i = 0; i < vertices.size(); ++i) {
        if (i % 4096 == 4095) context.checkpoint(chunk.worker);
        prefetch_edges(edges, vertices, i);
        const Index vertex = vertices[i];
        if (!is_alone[vertex]) continue;
        for (Offset offset = edges.offsets[vertex]; offset < edges.offsets[vertex + 1]; ++offset) {
          const Index neighbor = edges.indices[offset];
          if (communities[neighbor] == Index(community) && neighbor != vertex)
            weights.add(subsets[neighbor], edges.values[offset]);
        }
        const double penalty = graph.penalty * graph.volumes[vertex];
        double best_gain = 0;
        Index target = vertex;
        weights.drain([&](Index subset, float weight) {
          const double gain = weight - penalty * volumes[subset];
          if (gain > best_gain) best_gain = gain, target = subset;
        });
        if (target == vertex) continue;
        subsets[vertex] = target;
        volumes[target] += graph.volumes[vertex];
        is_alone[target] = 0;
      }
    }
  });
  return subsets;
}

}  // namespace nearfield::cluster
