#include "cluster/leiden/steps.hpp"
#include "structures/sparse_graph.hpp"

namespace nearfield::cluster {

Sparse aggregate_graph(Context& context, SparseView graph, std::span<const Index> labels,
                       size_t label_count) {
  struct Scratch {
    explicit Scratch(size_t label_count) : weights(label_count) {}
    LabelWeights weights;
    std::vector<Index> indices;
    std::vector<float> values;
  };
  const LabelGroups groups(labels, label_count, make_identity_permutation(labels.size()));
  const size_t grain = compute_grain(2 * graph.entries() / label_count);
  structures::SparseBuilder builder(label_count, grain);
  PerWorker<Scratch> scratches(context);
  parallel_for(context, label_count, grain, [&](Chunk chunk) {
    Scratch& scratch = scratches.get(chunk, label_count);
    scratch.indices.clear(), scratch.values.clear();
    for (size_t label = chunk.begin; label < chunk.end; ++label) {
      const std::span<const Index> vertices = groups[label];
      double inner_weight = 0;  // the largest sum, which float32 would not resolve
      for (size_t i = 0; i < vertices.size(); ++i) {
        if (i % 4096 == 4095) context.checkpoint(chunk.worker);
        prefetch_edges(graph, vertices, i);
        scratch.weights.add_edges(graph, vertices[i],
                                  [&](Index neighbor, float) { return labels[neighbor]; });
        inner_weight += scratch.weights.shrink_weight(Index(label));
      }
      const size_t first_entry = scratch.indices.size();
      scratch.weights.drain([&](Index target, float weight) {
        scratch.indices.push_back(target);
        scratch.values.push_back(target == Index(label) ? float(inner_weight) : weight);
      });
      builder.set_length(label, scratch.indices.size() - first_entry);
    }
    builder.set_chunk(chunk, scratch.indices, scratch.values);
  });
  return std::move(builder).finish(context);
}

}  // namespace nearfield::cluster
