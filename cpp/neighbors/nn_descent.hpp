// NN-descent: an approximate search in which the neighbors of neighbors are the candidates.
//
// Points are numbered in the leaf order of a tree, so each run of kLanes points is compact and is
// searched as one block. A block reads the links of the previous iteration and writes only its own
// lists. This needs no locks, and gives the same graph for any number of threads.
#pragma once

#include "base/parallel.hpp"
#include "neighbors/space.hpp"
#include "neighbors/visited.hpp"

namespace nearfield::neighbors {

// The cost of an iteration is about beam_width * (forward_degree + reverse_degree).
struct SearchParameters {
  size_t list_size;       // neighbors stored per point
  size_t beam_width;      // nearest neighbors whose links are expanded
  size_t forward_degree;  // links from a point to its nearest neighbors
  size_t reverse_degree;  // links to the points that have a forward link to it

  bool operator==(const SearchParameters&) const = default;
};

class NnDescent {
 public:
  // Initializes each list from the adjacent points in the order of the space and of each of
  // `trees`. Requires list_size < space.size().
  NnDescent(Context& context, const Space& space, std::span<const Array<Index>> trees,
            size_t list_size);

  // Initializes each list from the adjacent points in the order of the space and from the rows of
  // `edges`, which may hold any points. Requires list_size < space.size().
  NnDescent(Context& context, const Space& space, MatrixView<const Index> edges, size_t list_size);

  // Adds to each list from the adjacent points in the order of each of `trees`.
  void scan_trees(std::span<const Array<Index>> trees);

  // Expands the links of each block until its beams stop changing. list_size may grow between
  // iterations. Returns the number of candidates scanned.
  size_t run_iteration(const SearchParameters& parameters);

  const NeighborLists& lists() const { return lists_; }
  NeighborLists release_lists() { return std::move(lists_); }

 private:
  struct Worker;

  template <class Search>
  size_t update_blocks(size_t list_size, const Search& search);
  void scan_leaves(std::span<const Array<Index>> trees, size_t list_size);

  Context& context_;
  const Space& space_;
  int pass_count_ = 0;
  NeighborLists lists_;
  std::vector<std::vector<VisitedSet::Word>> scanned_;  // per block, the candidates to skip
};

}  // namespace nearfield::neighbors
