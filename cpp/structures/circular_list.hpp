// A circular doubly linked list with a current node. Nodes are stored in one array and reused.
#pragma once

#include <cstddef>
#include <utility>

#include "structures/array_list.hpp"

namespace nearfield::structures {

template <class T>
class CircularList {
  static constexpr std::size_t kNone = -1;

  struct Node {
    T item;
    std::size_t previous, next;
  };

 public:
  // Wraps around indefinitely, so the caller must count the items.
  struct Cursor {
    const Node* nodes;
    std::size_t node;

    const T& operator*() const { return nodes[node].item; }
    void operator++() { node = nodes[node].next; }
  };

  CircularList() = default;
  CircularList(CircularList&& other) noexcept
      : nodes_(std::move(other.nodes_)),
        current_(other.current_),
        free_list_(std::exchange(other.free_list_, kNone)),
        size_(std::exchange(other.size_, 0)) {}

  std::size_t size() const { return size_; }
  T& current() { return nodes_[current_].item; }
  Cursor begin() const { return {nodes_.begin(), current_}; }

  // Inserts before the current node, so `item` is last in iteration order.
  void push_back(T item) {
    const std::size_t node = allocate_node();
    if (size_++ == 0) current_ = nodes_[node].previous = node;
    const std::size_t previous = nodes_[current_].previous;
    nodes_[node] = {std::move(item), previous, current_};
    nodes_[previous].next = nodes_[current_].previous = node;
  }

  // Moves forward by `step_count`, traversing in the shorter direction. The list must not be empty.
  void advance(std::size_t step_count) {
    if (step_count >= size_) step_count %= size_;
    if (2 * step_count <= size_) {
      for (; step_count > 0; --step_count) current_ = nodes_[current_].next;
    } else {
      for (; step_count < size_; ++step_count) current_ = nodes_[current_].previous;
    }
  }

  // Removes and returns the current item. The next node becomes current.
  T remove_current() {
    Node& node = nodes_[current_];
    const std::size_t next = node.next;
    nodes_[node.previous].next = next;
    nodes_[next].previous = node.previous;
    node.next = std::exchange(free_list_, current_);
    current_ = next;
    --size_;
    return std::move(node.item);
  }

 private:
  std::size_t allocate_node() {
    if (free_list_ != kNone) return std::exchange(free_list_, nodes_[free_list_].next);
    nodes_.push_back({});
    return nodes_.size() - 1;
  }

  ArrayList<Node> nodes_;
  std::size_t current_ = 0;
  std::size_t free_list_ = kNone;  // head of the list of removed nodes
  std::size_t size_ = 0;
};

}  // namespace nearfield::structures
