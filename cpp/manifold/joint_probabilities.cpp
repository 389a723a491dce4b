#include "manifold/joint_probabilities.hpp"

#include "structures/sparse_graph.hpp"

namespace nearfield::manifold {

using structures::Edge;

JointProbabilities expand_pairs(Context& context, const PairProbabilities& pairs,
                                std::span<const Index> vertex_order) {
  const size_t vertex_count = pairs.vertex_count();
  JointProbabilities joint{Array<Index>(vertex_count), {}, pairs.entropy, pairs.total_weight};
  for (size_t i = 0; i < vertex_count; ++i) joint.order[i] = pairs.order[vertex_order[i]];

  const Array<Index> inverse_permutation = invert_permutation(vertex_order);
  const auto enumerate = [&](Index source, const auto& emit) {
    const Index vertex = inverse_permutation[source];
    for (const Edge edge : pairs.get_edges(source)) {
      const Index neighbor = inverse_permutation[edge.vertex];
      emit(vertex, {neighbor, edge.weight});
      emit(neighbor, {vertex, edge.weight});
    }
  };
  const auto allocate = [&](size_t edge_count) {
    joint.edges = structures::allocate_padded({}, edge_count);
    return [indices = joint.edges.indices.data(), values = joint.edges.values.data()](Offset offset,
                                                                                      Edge edge) {
      indices[offset] = edge.vertex, values[offset] = edge.weight;
    };
  };
  Array<Offset> offsets =
      structures::sort_edges(context, vertex_count, vertex_count, enumerate, allocate);
  joint.edges.offsets = std::move(offsets);
  return joint;
}

JointProbabilities expand_pairs(Context& context, const PairProbabilities& pairs) {
  return expand_pairs(context, pairs, make_identity_permutation(pairs.vertex_count()));
}

}  // namespace nearfield::manifold
