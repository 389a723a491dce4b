// A k-d tree with tight bounding boxes, which prunes nearly all scans of a low-dimensional search.
#pragma once

#include "base/parallel.hpp"
#include "neighbors/tile.hpp"

namespace nearfield::neighbors {

class KdTree {
 public:
  // In more dimensions, the bounding boxes prune few nodes.
  static constexpr size_t kMaxDimensions = 5;
  static constexpr size_t kLeafSize = 32;

  // Node 1 is the root, and node i has the children 2i and 2i + 1.
  using Node = size_t;

  KdTree(Context& context, const QuantizedPoints& points);

  // The points in leaf order.
  std::span<const Index> order() const { return order_; }

  // Returns the position in order() of a fitted point, or of a leaf near a query row.
  Index find_position(const QuantizedPoints& queries, Index query) const;

  // Returns, for each node, the label that all its points have, or -1.
  Array<Index> find_common_labels(const Index* labels) const;

  // Calls scan(points), nearer leaves first, for each leaf that may have both a key below the worst
  // key of a lane of `top_k` and a score of at most `max_score`. Prunes each node for which
  // skip(node) is true. The lanes hold the `block` of `queries`. `scan` must leave `top_k` merged.
  template <class Skip, class Scan>
  void search(const QuantizedPoints& queries, std::span<const Index> block,
              const TopKSelector& top_k, float max_score, const Skip& skip,
              const Scan& scan) const {
    const QueryCoordinates coordinates = transpose_queries(queries, block);
    struct PendingNode {
      Node node;
      LowerBounds lower_bounds;
    } stack[64];
    size_t depth = 0;
    stack[depth++] = {1, compute_lower_bounds(1, coordinates)};
    while (depth > 0) {
      const Node node = stack[--depth].node;
      if (!may_improve(node, stack[depth].lower_bounds, block.size(), top_k, max_score) ||
          skip(node))
        continue;
      if (node >= leaf_count_) {
        scan(get_leaf_points(node));
        continue;
      }
      for (const Node child : {2 * node + 1, 2 * node})
        stack[depth++] = {child, compute_lower_bounds(child, coordinates)};
      if (stack[depth - 2].lower_bounds[0] < stack[depth - 1].lower_bounds[0]) {
        std::swap(stack[depth - 2], stack[depth - 1]);
      }
    }
  }

  Node get_leaf(Index position) const { return leaf_count_ + position / kLeafSize; }
  std::span<const Index> get_leaf_points(Node leaf) const;

 private:
  using LowerBounds = std::array<float, kLanes>;  // per lane, for the scores in a box
  using QueryCoordinates = std::array<LowerBounds, kMaxDimensions>;

  struct Box {
    float low[kMaxDimensions], high[kMaxDimensions];
    std::uint32_t min_point;  // breaks ties, so that boxes of duplicates of a query can be pruned
  };

  QueryCoordinates transpose_queries(const QuantizedPoints& queries,
                                     std::span<const Index> block) const;
  LowerBounds compute_lower_bounds(Node node, const QueryCoordinates& coordinates) const;
  bool may_improve(Node node, const LowerBounds& lower_bounds, size_t query_count,
                   const TopKSelector& top_k, float max_score) const;

  const QuantizedPoints& points_;
  size_t leaf_count_;  // a power of two; the last ones may be empty
  Array<Index> order_, inverse_order_;
  Array<Box> boxes_;
};

}  // namespace nearfield::neighbors
