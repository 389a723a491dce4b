// The data that the steps of the Leiden algorithm share.
#pragma once

#include <bit>
#include <cfloat>

#include "base/parallel.hpp"

namespace nearfield::cluster {

// A symmetric graph with positive weights, and the parameters of its modularity. Merging vertex
// sets of volumes a and b, with a total edge weight w between them, gains w - penalty * a * b.
struct ModularityGraph {
  SparseView edges;
  std::span<const double> volumes;  // the row sums, which include self-loops
  double penalty;                   // the resolution divided by the total volume
};

// Sums of edge weights by label, in a dense array of which only the touched entries are cleared.
class LabelWeights {
 public:
  explicit LabelWeights(size_t label_count) : weights_(label_count, 0), labels_(label_count + 1) {}

  // `weight` must be positive.
  void add(Index label, float weight) {
    labels_[count_] = label;  // without a branch, which would be unpredictable
    count_ += weights_[label] == 0;
    weights_[label] += weight;
  }

  // Calls add(get_label(neighbor, weight), weight) for each edge of `vertex`.
  template <class GetLabel>
  void add_edges(SparseView graph, Index vertex, GetLabel get_label) {
    float* const weights = weights_.data();
    Index* next_label = labels_.data() + count_;
    const Offset end = graph.offsets[vertex + 1];
    for (Offset offset = graph.offsets[vertex]; offset < end; ++offset) {
      const float weight = graph.values[offset];
      const Index label = *next_label = get_label(graph.indices[offset], weight);
      const float sum = weights[label];
      next_label += std::bit_cast<std::uint32_t>(sum) == 0;
      weights[label] = sum + weight;
    }
    count_ = next_label - labels_.data();
  }

  float get_weight(Index label) const { return weights_[label]; }

  // Returns the weight of `label`, and replaces it by a negligible one, so that it stays listed.
  float shrink_weight(Index label) {
    return weights_[label] == 0 ? 0 : std::exchange(weights_[label], FLT_MIN);
  }

  // Calls visit(label, weight) in order of first addition, and resets all sums.
  template <class Visit>
  void drain(Visit visit) {
    for (const Index label : std::span(labels_.data(), std::exchange(count_, 0)))
      visit(label, std::exchange(weights_[label], 0));
  }

 private:
  Array<float> weights_;
  Array<Index> labels_;
  size_t count_ = 0;
};

// Renumbers `labels`, which are below their size, in order of first occurrence. Returns the count.
size_t compact_labels(std::span<Index> labels);

// The vertices of each label, in the order in which they appear in `order`.
class LabelGroups {
 public:
  LabelGroups(std::span<const Index> labels, size_t label_count, std::span<const Index> order);

  std::span<const Index> operator[](size_t label) const {
    return {vertices_.data() + offsets_[label], vertices_.data() + offsets_[label + 1]};
  }

 private:
  Array<Index> offsets_, vertices_;
};

// Prefetches the first edges of the vertex that a loop over `vertices` will soon reach.
inline void prefetch_edges(SparseView graph, std::span<const Index> vertices, size_t index) {
  if (index + 8 < vertices.size()) prefetch(&graph.offsets[vertices[index + 8]]);
  if (index + 3 >= vertices.size()) return;
  const Offset offset = graph.offsets[vertices[index + 3]];
  prefetch(graph.indices + offset, 3 * kLanes), prefetch(graph.values + offset, 3 * kLanes);
}

}  // namespace nearfield::cluster
