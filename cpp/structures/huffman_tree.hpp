// The Huffman tree (Huffman 1952), shared by the coder and hierarchical softmax.
#pragma once

#include <array>
#include <vector>

#include "base/array.hpp"

namespace nearfield::structures {

// Nodes with an index below symbol_count() are leaves. Internal nodes follow in creation order.
class HuffmanTree {
 public:
  // `weights` must be non-empty, with no negative or NaN value. Ties select the earliest internal
  // node first, then the highest symbol index. The second selected node gets bit 1. This matches
  // fastText's tree. A single symbol becomes the child of a root, so that its code is "0" rather
  // than empty.
  explicit HuffmanTree(std::span<const double> weights);

  size_t symbol_count() const { return symbol_count_; }
  Index root() const { return static_cast<Index>(parents_.size() - 1); }
  bool is_leaf(Index node) const { return static_cast<size_t>(node) < symbol_count_; }
  // Returns -1 if the child is absent.
  Index child(Index node, bool bit) const { return children_[node - symbol_count_][bit]; }
  Index depth(Index node) const { return depths_[node]; }

  struct Step {
    Index node;
    bool bit;
  };
  // Returns the internal nodes from the root to `symbol`, each with the bit of the branch taken.
  std::vector<Step> get_path(Index symbol) const;

 private:
  size_t symbol_count_;
  std::vector<std::array<Index, 2>> children_;
  std::vector<Index> parents_, depths_;
};

}  // namespace nearfield::structures
