#include "cluster/cuts.hpp"

#include <limits>

#include "structures/disjoint_sets.hpp"
#include "structures/min_heap.hpp"

namespace nearfield::cluster {
namespace {

struct ClusterStatistics {
  double vertex_count = 0, volume = 0, internal_weight = 0;

  // Returns the statistics after adding (sign 1) or removing (sign -1) a vertex whose edges to the
  // cluster's other vertices sum to `link_weight`.
  ClusterStatistics apply_change(int sign, double degree, double link_weight) const {
    return {vertex_count + sign, volume + sign * degree, internal_weight + sign * 2 * link_weight};
  }
  double compute_cost(Cut cut) const {
    const double denominator = cut == Cut::ratio        ? vertex_count
                               : cut == Cut::normalized ? volume
                                                        : internal_weight;
    return (volume - internal_weight) / std::max(denominator, 1e-9 * volume + 1e-300);
  }
};

struct Edge {
  Index target;
  double weight;
};
using AdjacencyLists = std::vector<std::vector<Edge>>;

// Visits the vertices in maximum adjacency order. The connectivity of an edge's endpoints is at
// least the later endpoint's attachment when the edge is scanned (Nagamochi and Ibaraki 1992), so
// if that reaches `bound`, no lighter cut separates them.
structures::DisjointSets find_contractible_sets(const AdjacencyLists& graph, double bound) {
  structures::DisjointSets sets(graph.size());
  std::vector<double> attachment(graph.size());
  std::vector<bool> visited(graph.size());
  structures::MinHeap<std::pair<double, Index>> queue;
  queue.push({0, 0});
  Index last = 0, previous = 0;
  while (queue.size() > 0) {
    const Index vertex = queue.pop().second;
    if (visited[vertex]) continue;
    visited[vertex] = true;
    previous = std::exchange(last, vertex);
    for (const auto [target, weight] : graph[vertex]) {
      if (visited[target]) continue;
      const double previous_attachment =
          std::exchange(attachment[target], attachment[target] + weight);
      if (attachment[target] >= bound) sets.unite(vertex, target);
      if (previous_attachment < bound) queue.push({-std::min(attachment[target], bound), target});
    }
  }
  sets.unite(previous, last);  // as in Stoer-Wagner; guarantees progress despite rounding
  return sets;
}

// An edge with at least half of a vertex's degree can be contracted, unless that vertex alone is
// one side of the cut (Padberg and Rinaldi 1990). This shrinks paths and cycles, on which maximum
// adjacency ordering makes slow progress.
void join_heavy_edges(const AdjacencyLists& graph, std::span<const double> degrees,
                      structures::DisjointSets& sets) {
  for (Index vertex = 0; vertex < Index(graph.size()); ++vertex) {
    for (const auto [target, weight] : graph[vertex]) {
      if (2 * weight >= degrees[vertex] && sets.size(vertex) == 1) sets.unite(vertex, target);
    }
  }
}

// Contracts each set to one vertex, and remaps `assignments` to the new vertex indices.
AdjacencyLists contract_graph(const AdjacencyLists& graph, structures::DisjointSets& sets,
                              std::span<Index> assignments) {
  std::vector<Index> new_indices(graph.size(), -1);
  Index vertex_count = 0;
  for (Index vertex = 0; vertex < Index(graph.size()); ++vertex) {
    Index& new_index = new_indices[sets.find(vertex)];
    new_indices[vertex] = new_index = new_index < 0 ? vertex_count++ : new_index;
  }
  for (Index& assignment : assignments) assignment = new_indices[assignment];
  AdjacencyLists merged(vertex_count);
  for (size_t vertex = 0; vertex < graph.size(); ++vertex) {
    for (const auto [target, weight] : graph[vertex]) {
      if (new_indices[target] != new_indices[vertex])
        merged[new_indices[vertex]].push_back({new_indices[target], weight});
    }
  }
  std::vector<size_t> edge_indices(vertex_count);
  for (std::vector<Edge>& edges : merged) {
    size_t unique_count = 0;
    for (const Edge edge : edges) {
      size_t& edge_index = edge_indices[edge.target];
      if (edge_index >= unique_count || edges[edge_index].target != edge.target)
        edges[edge_index = unique_count++] = {edge.target, 0};
      edges[edge_index].weight += edge.weight;
    }
    edges.resize(unique_count);
  }
  return merged;
}

}  // namespace

void refine_cut(Context& context, SparseView graph, Cut cut, size_t cluster_count,
                std::span<Index> labels) {
  constexpr int kMaxSweeps = 20;
  std::vector<ClusterStatistics> statistics(cluster_count);
  for (size_t vertex = 0; vertex < graph.rows(); ++vertex) {
    ClusterStatistics& cluster = statistics[labels[vertex]];
    ++cluster.vertex_count;
    for (Offset offset = graph.offsets[vertex]; offset < graph.offsets[vertex + 1]; ++offset) {
      cluster.volume += graph.values[offset];
      cluster.internal_weight +=
          labels[graph.indices[offset]] == labels[vertex] ? graph.values[offset] : 0;
    }
  }
  std::vector<double> link_weights(cluster_count);
  std::vector<Index> adjacent_labels;
  for (int sweep = 0, move_count = 1; sweep < kMaxSweeps && move_count > 0; ++sweep) {
    move_count = 0;
    for (size_t vertex = 0; vertex < graph.rows(); ++vertex) {
      double degree = 0;
      for (Offset offset = graph.offsets[vertex]; offset < graph.offsets[vertex + 1]; ++offset) {
        const Index label = labels[graph.indices[offset]];
        if (link_weights[label] == 0) adjacent_labels.push_back(label);
        link_weights[label] += graph.values[offset], degree += graph.values[offset];
      }
      const Index current_label = labels[vertex];
      const ClusterStatistics after_removal =
          statistics[current_label].apply_change(-1, degree, link_weights[current_label]);
      Index best_label = current_label;
      double min_increase =
          statistics[current_label].compute_cost(cut) - after_removal.compute_cost(cut) - 1e-12;
      for (const Index label : adjacent_labels) {
        if (label == current_label || after_removal.vertex_count == 0) continue;
        const double increase =
            statistics[label].apply_change(1, degree, link_weights[label]).compute_cost(cut) -
            statistics[label].compute_cost(cut);
        if (increase < min_increase) min_increase = increase, best_label = label;
      }
      if (best_label != current_label) {
        statistics[current_label] = after_removal;
        statistics[best_label] =
            statistics[best_label].apply_change(1, degree, link_weights[best_label]);
        labels[vertex] = best_label, ++move_count;
      }
      for (const Index label : adjacent_labels) link_weights[label] = 0;
      adjacent_labels.clear();
    }
    context.progress.poll();
  }
}

Array<bool> find_minimum_cut(Context& context, const linalg::SparseInput& input) {
  AdjacencyLists graph(input.rows());
  for (size_t vertex = 0; vertex < graph.size(); ++vertex) {
    for (Offset offset = input.offsets[vertex]; offset < input.offsets[vertex + 1]; ++offset) {
      graph[vertex].push_back({input.indices[offset], input.values[offset]});
    }
  }
  Array<Index> assignments = make_identity_permutation(graph.size());
  Array<bool> sides(graph.size());
  for (double min_cut_weight = std::numeric_limits<double>::infinity(); graph.size() > 1;) {
    std::vector<double> degrees(graph.size());
    for (size_t vertex = 0; vertex < graph.size(); ++vertex) {
      for (const Edge& edge : graph[vertex]) degrees[vertex] += edge.weight;
    }
    if (const auto min_degree = std::ranges::min_element(degrees); *min_degree < min_cut_weight) {
      min_cut_weight = *min_degree;
      for (size_t i = 0; i < assignments.size(); ++i)
        sides[i] = assignments[i] == min_degree - degrees.begin();
    }
    if (min_cut_weight == 0) break;
    structures::DisjointSets sets = find_contractible_sets(graph, min_cut_weight);
    join_heavy_edges(graph, degrees, sets);
    graph = contract_graph(graph, sets, assignments);
    context.progress.poll();
  }
  return sides;
}

}  // namespace nearfield::cluster
