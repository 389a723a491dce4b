#include "semi_supervised/cannot_link.hpp"

#include <limits>
#include <set>

namespace nearfield::semi_supervised {
namespace {

std::span<const Index> get_neighbors(SparseView graph, Index vertex) {
  return {graph.indices + graph.offsets[vertex], graph.length(vertex)};
}

// Depth-first search that selects the vertex with the fewest available labels (DSatur, Brélaz 1979)
// and tries its labels in ascending order of cost.
class ColoringSearch {
 public:
  ColoringSearch(SparseView graph, MatrixView<const double> costs)
      : labels(costs.rows, -1),
        graph_(graph),
        costs_(costs),
        conflict_counts_(costs.rows, costs.columns, 0),
        saturations_(costs.rows, 0),
        regrets_(costs.rows) {
    for (size_t vertex = 0; vertex < costs.rows; ++vertex) {
      std::vector<double> vertex_costs(costs[vertex], costs[vertex] + costs.columns);
      const size_t second = std::min<size_t>(1, vertex_costs.size() - 1);
      std::partial_sort(vertex_costs.begin(), vertex_costs.begin() + second + 1,
                        vertex_costs.end());
      regrets_[vertex] = vertex_costs[second] - vertex_costs[0];
    }
  }

  enum class Outcome { success, infeasible, limit_exceeded };

  // With `by_degree`, ties prefer the highest degree, which detects conflicts earliest. Otherwise
  // they prefer the highest regret: the cost difference between the two best labels.
  Outcome color_component(Context& context, std::span<const Index> component, size_t max_backtracks,
                          bool by_degree) {
    by_degree_ = by_degree;
    label_counts_.assign(costs_.columns, 0);
    for (const Index vertex : component) pending_.insert(make_key(vertex));
    std::vector<Choice> path;
    Outcome outcome = Outcome::success;
    for (size_t backtrack_count = 0; !pending_.empty() && outcome == Outcome::success;) {
      path.push_back(expand_vertex(std::get<Index>(*pending_.begin())));
      while (!path.empty() && path.back().remaining_labels.empty()) {
        pending_.insert(make_key(path.back().vertex));
        path.pop_back();
        if (!path.empty()) set_label(path.back().vertex, -1);
        if (++backtrack_count % 1024 == 0) context.progress.poll();
      }
      if (path.empty() || backtrack_count > max_backtracks) {
        outcome = path.empty() ? Outcome::infeasible : Outcome::limit_exceeded;
      } else {
        set_label(path.back().vertex, path.back().remaining_labels.back());
        path.back().remaining_labels.pop_back();
      }
    }
    pending_.clear();
    for (size_t i = 0; outcome != Outcome::success && i < path.size(); ++i)
      set_label(path[i].vertex, -1);
    return outcome;
  }

  Array<Index> labels;

 private:
  using Key = std::tuple<Offset, double, Index>;
  struct Choice {
    Index vertex;
    std::vector<Index> remaining_labels;  // in descending order of cost
  };

  Key make_key(Index vertex) const {
    return {-saturations_[vertex], by_degree_ ? -double(graph_.length(vertex)) : -regrets_[vertex],
            vertex};
  }

  // Unused labels are interchangeable under the constraints, so only one of them is tried.
  Choice expand_vertex(Index vertex) {
    pending_.erase(make_key(vertex));
    Choice choice{vertex, {}};
    Index unused_label = -1;
    const double* const costs = costs_[vertex];
    for (Index label = 0; label < Index(costs_.columns); ++label) {
      if (label_counts_[label] > 0 && conflict_counts_[vertex][label] == 0)
        choice.remaining_labels.push_back(label);
      if (label_counts_[label] == 0 && (unused_label < 0 || costs[label] < costs[unused_label]))
        unused_label = label;
    }
    if (unused_label >= 0) choice.remaining_labels.push_back(unused_label);
    std::ranges::sort(choice.remaining_labels, std::greater(),
                      [&](Index label) { return std::pair(costs[label], label); });
    return choice;
  }

  // Assigns `label` to an unlabeled vertex, or clears the vertex's label if `label` is -1.
  void set_label(Index vertex, Index label) {
    const Index changed_label = std::max(label, labels[vertex]), step = label >= 0 ? 1 : -1;
    if (changed_label < 0) return;
    labels[vertex] = label;
    label_counts_[changed_label] += step;
    for (const Index other : get_neighbors(graph_, vertex)) {
      if ((conflict_counts_[other][changed_label] += step) != (step > 0)) continue;
      auto node = pending_.extract(make_key(other));
      saturations_[other] += step;
      if (node) node.value() = make_key(other), pending_.insert(std::move(node));
    }
  }

  SparseView graph_;
  MatrixView<const double> costs_;
  Matrix<Index> conflict_counts_;  // per vertex and label, the neighbors with that label
  Array<Index> saturations_;       // per vertex, the number of excluded labels
  Array<double> regrets_;
  std::vector<Index> label_counts_;
  std::set<Key> pending_;
  bool by_degree_ = false;
};

// Assigns each vertex the lowest-cost label that none of its neighbors has.
void improve_coloring(SparseView graph, MatrixView<const double> costs,
                      std::span<const Index> component, std::span<Index> labels) {
  std::vector<double> vertex_costs;
  for (const Index vertex : component) {
    vertex_costs.assign(costs[vertex], costs[vertex] + costs.columns);
    for (const Index other : get_neighbors(graph, vertex))
      vertex_costs[labels[other]] = std::numeric_limits<double>::infinity();
    const auto best = std::ranges::min_element(vertex_costs);
    if (*best < vertex_costs[labels[vertex]]) labels[vertex] = Index(best - vertex_costs.begin());
  }
}

}  // namespace

void color_graph(Context& context, SparseView conflicts, MatrixView<const double> costs,
                 size_t max_backtracks, std::span<Index> labels) {
  ColoringSearch search(conflicts, costs);
  std::vector<bool> visited(labels.size());
  std::vector<Index> component;
  for (Index start = 0; start < Index(labels.size()); ++start) {
    if (visited[start]) continue;
    component.assign(1, start), visited[start] = true;
    for (size_t i = 0; i < component.size(); ++i) {
      for (const Index other : get_neighbors(conflicts, component[i])) {
        if (!visited[other]) visited[other] = true, component.push_back(other);
      }
    }
    const bool is_uncolored = labels[start] < 0;
    auto outcome = search.color_component(context, component,
                                          std::min(max_backtracks, 4 * component.size()), false);
    if (is_uncolored && outcome == ColoringSearch::Outcome::limit_exceeded)
      outcome = search.color_component(context, component, max_backtracks, true);
    if (outcome == ColoringSearch::Outcome::success) {
      double cost_decrease = 0;
      for (const Index vertex : component) {
        cost_decrease +=
            is_uncolored ? 1 : costs[vertex][labels[vertex]] - costs[vertex][search.labels[vertex]];
      }
      for (const Index vertex : component)
        labels[vertex] = cost_decrease > 0 ? search.labels[vertex] : labels[vertex];
    } else if (is_uncolored) {
      throw ColoringError(start, outcome == ColoringSearch::Outcome::infeasible);
    }
    improve_coloring(conflicts, costs, component, labels);
    context.progress.poll();
  }
}

}  // namespace nearfield::semi_supervised
