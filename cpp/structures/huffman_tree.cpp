#include "structures/huffman_tree.hpp"

#include "structures/min_heap.hpp"

namespace nearfield::structures {
namespace {

struct Subtree {
  double weight;
  Index tie_breaker;
  Index node;

  bool operator<(const Subtree& other) const {
    return (weight < other.weight) | ((weight == other.weight) & (tie_breaker < other.tie_breaker));
  }
};

}  // namespace

HuffmanTree::HuffmanTree(std::span<const double> weights)
    : symbol_count_(weights.size()),
      parents_(std::max<size_t>(2, 2 * symbol_count_ - 1)),
      depths_(parents_.size()) {
  const auto leaf_count = static_cast<Index>(symbol_count_);
  ArrayList<Subtree> leaves;
  leaves.reserve(symbol_count_);
  for (Index symbol = 0; symbol < leaf_count; ++symbol) {
    leaves.push_back({weights[symbol], leaf_count - symbol, symbol});
  }
  MinHeap<Subtree> forest(std::move(leaves));
  if (leaf_count == 1) children_.push_back({0, -1});
  for (Index node = leaf_count; forest.size() > 1; ++node) {
    const Subtree first = forest.pop(), second = forest[0];
    children_.push_back({first.node, second.node});
    forest.replace(0, {first.weight + second.weight, node - 2 * leaf_count, node});
  }
  for (Index node = root(); !is_leaf(node); --node) {
    for (const Index child_node : children_[node - leaf_count]) {
      if (child_node >= 0) parents_[child_node] = node, depths_[child_node] = depths_[node] + 1;
    }
  }
}

std::vector<HuffmanTree::Step> HuffmanTree::get_path(Index symbol) const {
  std::vector<Step> steps(depth(symbol));
  for (Index node = symbol; node != root(); node = parents_[node]) {
    steps[depth(node) - 1] = {parents_[node], child(parents_[node], 1) == node};
  }
  return steps;
}

}  // namespace nearfield::structures
