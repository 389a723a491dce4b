// A binary search tree in which each node stores the size of its subtree.
//
// The sizes support rank and select, and keep the tree weight-balanced (Nievergelt and Reingold
// 1973, with the parameters of Hirai and Yamamoto 2011). All comparisons precede any mutation, so a
// comparison that throws leaves the tree unchanged. No operation is recursive.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>

#include "structures/array_list.hpp"

namespace nearfield::structures {

template <class Key, class Value, class Less = std::less<Key>>
class SearchTree {
 public:
  // Nodes are stored in one array and linked by index, at half the size of a pointer. 0 is null.
  using Link = std::uint32_t;
  struct Entry {
    Key key{};
    Value value{};
  };
  static constexpr int kLeft = 0, kRight = 1;

  // If `balanced` is false, no rotations occur and the insertion order determines the shape.
  explicit SearchTree(bool balanced = true) : balanced_(balanced) { nodes_.push_back({}); }

  void swap(SearchTree& other) noexcept {
    nodes_.swap(other.nodes_);
    std::swap(root_, other.root_);
    std::swap(free_list_, other.free_list_);
    std::swap(balanced_, other.balanced_);
  }

  std::size_t size() const { return nodes_[root_].size; }
  bool balanced() const { return balanced_; }
  Link root() const { return root_; }
  Link child(Link node, int side) const { return nodes_[node].children[side]; }
  const Entry& operator[](Link node) const { return nodes_[node].entry; }

  Link find(const Key& key) const { return search(key).match; }

  // Returns the number of keys less than `key`, or less than or equal to it if `inclusive`.
  std::size_t rank(const Key& key, bool inclusive = false) const {
    std::size_t smaller_count = 0;
    for (Link node = root_; node != 0;) {
      const Key& node_key = nodes_[node].entry.key;
      const bool is_right = inclusive ? !Less()(key, node_key) : Less()(node_key, key);
      if (is_right) smaller_count += get_weight(child(node, kLeft));
      node = child(node, is_right);
    }
    return smaller_count;
  }

  // Returns the node with the 0-based `rank`, which must be less than size().
  Link select(std::size_t rank) const {
    for (Link node = root_;;) {
      const std::size_t left_size = nodes_[child(node, kLeft)].size;
      if (rank == left_size) return node;
      const bool is_right = rank > left_size;
      if (is_right) rank -= left_size + 1;
      node = child(node, is_right);
    }
  }

  // Returns the minimum (kLeft) or maximum (kRight) node of the subtree rooted at `node`.
  Link find_extreme(Link node, int side) const {
    while (child(node, side) != 0) node = child(node, side);
    return node;
  }

  // Returns the successor (kRight) or predecessor (kLeft) of `node`, or 0 if there is none.
  Link find_adjacent(Link node, int side) const {
    if (child(node, side) != 0) return find_extreme(child(node, side), !side);
    while (node != root_ && get_side(node) == side) node = nodes_[node].parent;
    return nodes_[node].parent;
  }

  // Returns the previous value of an equal key, or Value{}. An existing key is not replaced.
  Value insert(Key key, Value value) {
    const auto [match, parent, side] = search(key);
    if (match != 0) return std::exchange(nodes_[match].entry.value, std::move(value));
    attach(allocate_node({std::move(key), std::move(value)}, 1), parent, side);
    retrace(parent, side, +1);
    return {};
  }

  // A node with two children receives the entry of its successor, whose node is removed instead.
  Entry remove(Link node) {
    Entry removed = std::move(nodes_[node].entry);
    if (child(node, kLeft) != 0 && child(node, kRight) != 0) {
      const Link successor = find_extreme(child(node, kRight), kLeft);
      nodes_[std::exchange(node, successor)].entry = std::move(nodes_[successor].entry);
    }
    const Link parent = nodes_[node].parent;
    const int side = get_side(node);
    attach(child(node, child(node, kLeft) == 0), parent, side);
    nodes_[node].parent = std::exchange(free_list_, node);
    retrace(parent, side, -1);
    return removed;
  }

  // Fills an empty tree in linear time. get_entry(i) returns the i-th of `entry_count` entries in
  // ascending key order.
  template <class GetEntry>
  void build(std::size_t entry_count, const GetEntry& get_entry) {
    check_size(entry_count);
    SearchTree tree(balanced_);
    tree.nodes_.reserve(entry_count + 1);
    for (std::size_t i = 0; i < entry_count; ++i) tree.allocate_node(get_entry(i), 0);
    struct Range {
      Link first, size, parent;
      int side;
    };
    ArrayList<Range> stack;
    if (entry_count > 0) stack.push_back({1, static_cast<Link>(entry_count), 0, kLeft});
    while (!stack.empty()) {
      const auto [first, size, parent, side] = stack.pop_back();
      const Link middle = first + size / 2;
      tree.nodes_[middle].size = size;
      tree.attach(middle, parent, side);
      if (size > 2) stack.push_back({middle + 1, (size - 1) / 2, middle, kRight});
      if (size > 1) stack.push_back({first, size / 2, middle, kLeft});
    }
    swap(tree);
  }

  // An exclusive upper bound on links. It includes free nodes, whose entries are moved-from.
  std::size_t slot_count() const { return nodes_.size(); }

 private:
  struct Node {
    Entry entry;
    Link children[2] = {}, parent = 0, size = 0;
  };

  // A subtree's weight must not exceed kMaxWeightRatio times its sibling's. A single rotation
  // restores this, unless the inner grandchild has at least kDoubleRotationRatio times the weight
  // of the outer one, which requires a double rotation.
  static constexpr std::size_t kMaxWeightRatio = 3, kDoubleRotationRatio = 2;

  struct SearchResult {
    Link match, parent;  // if match is 0, the key belongs on `side` of `parent`
    int side;
  };

  // Uses one comparison per level: only the last visited node that is not less than `key` can
  // match.
  SearchResult search(const Key& key) const {
    SearchResult result{0, 0, kLeft};
    for (Link node = root_; node != 0; node = child(node, result.side)) {
      for (const Link next : nodes_[node].children) __builtin_prefetch(&nodes_[next]);
      result.parent = node;
      result.side = Less()(nodes_[node].entry.key, key);
      result.match = result.side == kLeft ? node : result.match;
    }
    if (result.match != 0 && Less()(key, nodes_[result.match].entry.key)) result.match = 0;
    return result;
  }

  std::size_t get_weight(Link node) const { return std::size_t{nodes_[node].size} + 1; }
  int get_side(Link node) const { return child(nodes_[node].parent, kRight) == node; }

  static void check_size(std::size_t size) {
    if (size >= Link(-1))
      throw std::overflow_error("the key count of a search tree must not exceed 2^32 - 2");
  }

  Link allocate_node(Entry entry, Link size) {
    if (free_list_ == 0) {
      check_size(nodes_.size());
      nodes_.push_back({std::move(entry), {}, 0, size});
      return static_cast<Link>(nodes_.size() - 1);
    }
    const Link node = std::exchange(free_list_, nodes_[free_list_].parent);
    nodes_[node] = {std::move(entry), {}, 0, size};
    return node;
  }

  void attach(Link node, Link parent, int side) {
    (parent == 0 ? root_ : nodes_[parent].children[side]) = node;
    if (node != 0) nodes_[node].parent = parent;
  }

  // Rotates the child on `side` into the position of `node`, and returns that child.
  Link rotate(Link node, int side) {
    const Link pivot = child(node, side);
    attach(pivot, nodes_[node].parent, get_side(node));
    attach(child(pivot, !side), node, side);
    attach(node, pivot, !side);
    nodes_[pivot].size = nodes_[node].size;
    nodes_[node].size = nodes_[child(node, kLeft)].size + nodes_[child(node, kRight)].size + 1;
    return pivot;
  }

  // Restores sizes and balance from `node` to the root, after the size of its subtree on `side`
  // changed by `size_delta` (+1 or -1).
  void retrace(Link node, int side, int size_delta) {
    while (node != 0) {
      nodes_[node].size += size_delta;
      // Compute the sibling's weight by subtraction, because that node is rarely in the cache.
      const std::size_t changed_weight = get_weight(child(node, side)),
                        sibling_weight = get_weight(node) - changed_weight;
      if (balanced_ && std::max(changed_weight, sibling_weight) >
                           kMaxWeightRatio * std::min(changed_weight, sibling_weight)) {
        const int heavy_side = changed_weight > sibling_weight ? side : !side;
        const Link heavy_child = child(node, heavy_side);
        if (get_weight(child(heavy_child, !heavy_side)) >=
            kDoubleRotationRatio * get_weight(child(heavy_child, heavy_side)))
          rotate(heavy_child, !heavy_side);
        node = rotate(node, heavy_side);
      }
      side = get_side(node);
      node = nodes_[node].parent;
    }
  }

  ArrayList<Node> nodes_;
  Link root_ = 0;
  Link free_list_ = 0;  // removed nodes, chained through their parent links
  bool balanced_;
};

}  // namespace nearfield::structures
