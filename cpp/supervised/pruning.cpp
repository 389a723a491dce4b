#include "structures/min_heap.hpp"
#include "supervised/tree.hpp"

namespace nearfield::supervised {
namespace {

struct ByDescendingAlpha {
  bool operator()(const PruningStep& a, const PruningStep& b) const { return a.alpha > b.alpha; }
};
using StepHeap = structures::MinHeap<PruningStep, ByDescendingAlpha>;

}  // namespace

// Works bottom-up. The step that prunes a node absorbs every step in its subtree whose alpha is not
// smaller.
PruningPath compute_pruning_path(std::span<const Node> nodes) {
  const auto compute_risk = [&](size_t node_index) {
    return nodes[node_index].impurity * nodes[node_index].weight / nodes[0].weight;
  };
  PruningPath path{std::vector<double>(nodes.size()), {}};
  std::vector<StepHeap> subtree_steps(nodes.size());
  for (size_t node_index = nodes.size(); node_index-- > 0;) {
    const Node& node = nodes[node_index];
    if (node.left < 0) continue;
    StepHeap &heap = subtree_steps[node_index], other_heap;
    heap.swap(subtree_steps[node.left]);
    other_heap.swap(subtree_steps[node.right]);
    if (heap.size() < other_heap.size()) heap.swap(other_heap);
    for (size_t i = 0; i < other_heap.size(); ++i) heap.push(other_heap[i]);
    const double added_impurity = std::max(
        0.0, compute_risk(node_index) - compute_risk(node.left) - compute_risk(node.right));
    PruningStep step{added_impurity, added_impurity, 1};
    while (heap.size() > 0 && heap[0].alpha >= step.alpha) {
      const PruningStep merged_step = heap.pop();
      step.added_impurity += merged_step.added_impurity;
      step.removed_leaf_count += merged_step.removed_leaf_count;
      step.alpha = step.added_impurity / step.removed_leaf_count;
    }
    heap.push(step);
    path.alphas[node_index] = step.alpha;
  }
  path.steps.resize(subtree_steps[0].size());
  for (size_t i = path.steps.size(); i-- > 0;) path.steps[i] = subtree_steps[0].pop();
  return path;
}

Tree prune_tree(const Tree& tree, double alpha) {
  const std::vector<double> alphas =
      alpha > 0 ? compute_pruning_path(tree.nodes).alphas : std::vector<double>();
  const size_t values_per_node = tree.values.size() / tree.nodes.size();
  Tree result;
  std::vector<std::pair<Index, Index>> stack{{0, -1}};  // (node, new parent if it is a right child)
  while (!stack.empty()) {
    const auto [node_index, parent] = stack.back();
    stack.pop_back();
    const auto new_index = Index(result.nodes.size());
    if (parent >= 0) result.nodes[parent].right = new_index;
    Node node = tree.nodes[node_index];
    if (node.left >= 0 && (alphas.empty() || alphas[node_index] > alpha)) {
      stack.insert(stack.end(), {{node.right, new_index}, {node.left, -1}});
      node.left = new_index + 1;
    } else {
      node = {.row_count = node.row_count, .weight = node.weight, .impurity = node.impurity};
    }
    result.nodes.push_back(node);
    result.values.insert(result.values.end(), &tree.values[node_index * values_per_node],
                         &tree.values[node_index * values_per_node] + values_per_node);
  }
  return result;
}

}  // namespace nearfield::supervised
