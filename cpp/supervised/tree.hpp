// Decision trees: construction, pruning and prediction.
#pragma once

#include "supervised/splits.hpp"

namespace nearfield::supervised {

// The index of a child is greater than that of its parent. In a leaf, both children are -1.
struct Node {
  Index left = -1, right = -1, column = -2, row_count = 0;
  double threshold = -2;  // values <= threshold go to the left child
  double weight = 0, impurity = 0;
  bool missing_left = false;
};

struct Tree {
  std::vector<Node> nodes;
  std::vector<double> values;  // one row per node: the class fractions, or the mean target
};

struct TreeOptions {
  size_t max_depth, min_split_rows, min_leaf_rows;
  double min_leaf_weight;
  double min_gain;     // in units of weight * impurity
  size_t max_leaves;   // 0 for no limit; otherwise nodes are split in best-first order
  size_t max_columns;  // the number of columns sampled per node
  std::uint64_t seed;
};

Tree build_tree(Context& context, const linalg::Input& input, const TreeTargets& targets,
                const TreeOptions& options);

// Minimal cost-complexity pruning (Breiman et al. 1984). Each impurity is weighted by its node's
// fraction of the total weight.
struct PruningStep {
  double alpha, added_impurity;
  Index removed_leaf_count;
};
struct PruningPath {
  std::vector<double>
      alphas;  // the alpha at which each node becomes a leaf, unless already removed
  std::vector<PruningStep> steps;  // the steps that take effect, in ascending order of alpha
};
PruningPath compute_pruning_path(std::span<const Node> nodes);

// Returns `tree` pruned with a penalty of `alpha` per leaf, with nodes in preorder. An `alpha` of 0
// removes no nodes.
Tree prune_tree(const Tree& tree, double alpha);

// Returns the leaf index of each row. Throws invalid_argument with the row index for an infinite
// value.
Array<Offset> find_leaves(Context& context, std::span<const Node> nodes,
                          const linalg::Input& input);

}  // namespace nearfield::supervised
