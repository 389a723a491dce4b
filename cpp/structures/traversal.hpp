// The four traversals of a binary tree. All are iterative, so depth cannot overflow the stack.
#pragma once

#include "structures/array_list.hpp"
#include "structures/ring_queue.hpp"

namespace nearfield::structures {

// The value of each depth-first order is the number of a node's subtrees visited before the node.
enum class TraversalOrder { pre, in, post, level };

// get_child(node, side) returns the left (0) or right (1) child, or Node{} if there is none.
template <class Node, class GetChild, class Visit>
void traverse(Node root, TraversalOrder order, const GetChild& get_child, const Visit& visit) {
  if (root == Node{}) return;
  if (order == TraversalOrder::level) {
    RingQueue<Node> pending;
    for (pending.push_back(root); !pending.empty();) {
      const Node node = pending.pop_front();
      visit(node);
      for (const int side : {0, 1}) {
        if (get_child(node, side) != Node{}) pending.push_back(get_child(node, side));
      }
    }
    return;
  }

  struct Frame {
    Node node;
    int visited_subtree_count;
  };
  ArrayList<Frame> stack;
  for (stack.push_back({root, 0}); !stack.empty();) {
    const auto [node, visited_count] = stack.back();
    ++stack.back().visited_subtree_count;
    if (visited_count == static_cast<int>(order)) visit(node);
    if (visited_count == 2) {
      stack.pop_back();
    } else if (get_child(node, visited_count) != Node{}) {
      stack.push_back({get_child(node, visited_count), 0});
    }
  }
}

}  // namespace nearfield::structures
