// Union-find with union by size and path halving.
#pragma once

#include "base/array.hpp"

namespace nearfield::structures {

class DisjointSets {
 public:
  explicit DisjointSets(size_t item_count) : parents_(item_count, -1) {}

  Index find(Index item) {
    while (parents_[item] >= 0) {
      if (parents_[parents_[item]] >= 0) parents_[item] = parents_[parents_[item]];
      item = parents_[item];
    }
    return item;
  }

  Index size(Index item) { return -parents_[find(item)]; }

  // Merges the sets of `a` and `b`. Returns false if they are already the same set.
  bool unite(Index a, Index b) {
    a = find(a), b = find(b);
    if (a != b) parents_[a] <= parents_[b] ? attach(b, a) : attach(a, b);
    return a != b;
  }

  // Merges two sets by their roots, for callers that must choose `root` as the remaining root.
  void attach(Index child, Index root) { parents_[root] += std::exchange(parents_[child], root); }

 private:
  Array<Index> parents_;  // a root stores the negated size of its set
};

}  // namespace nearfield::structures
