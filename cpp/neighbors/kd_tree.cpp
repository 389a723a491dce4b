#include "neighbors/kd_tree.hpp"

#include <cstring>

#include "structures/median_tree.hpp"

namespace nearfield::neighbors {
namespace {

using structures::ProjectedPoint;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Shrinks the lower bounds, because the tile rounds its sums in a different order.
constexpr float kRoundingFactor = 1 - 0x1p-20f;

// Projects on the axis along which a sample of the node has the largest range.
void project_on_widest_axis(const QuantizedPoints& points, std::span<ProjectedPoint> node) {
  size_t widest_axis = 0;
  float max_range = 0;
  for (size_t axis = 0; axis < points.dimensions; ++axis) {
    float low = kInfinity, high = -kInfinity;
    for (size_t i = 0; i < node.size(); i += 1 + node.size() / 32) {
      const float value = points.values[node[i].point()][axis];
      low = std::min(low, value), high = std::max(high, value);
    }
    if (high - low > max_range) max_range = high - low, widest_axis = axis;
  }
  for (ProjectedPoint& item : node) item = {points.values[item.point()][widest_axis], item.point()};
}

}  // namespace

KdTree::KdTree(Context& context, const QuantizedPoints& points)
    : points_(points),
      leaf_count_(std::bit_ceil(ceil_div(points.values.rows, kLeafSize))),
      order_(make_identity_permutation(points.values.rows)) {
  structures::build_median_tree(context, order_, kLanes, [&](std::span<ProjectedPoint> node, auto) {
    project_on_widest_axis(points, node);
  });
  inverse_order_ = invert_permutation(order_);

  Box empty{{}, {}, std::numeric_limits<std::uint32_t>::max()};
  std::ranges::fill(empty.low, kInfinity), std::ranges::fill(empty.high, -kInfinity);
  boxes_ = Array<Box>(2 * leaf_count_, empty);
  const auto expand_box = [&](Box& box, const float* low, const float* high, std::uint32_t point) {
    for (size_t axis = 0; axis < points.dimensions; ++axis) {
      box.low[axis] = std::min(box.low[axis], low[axis]);
      box.high[axis] = std::max(box.high[axis], high[axis]);
    }
    box.min_point = std::min(box.min_point, point);
  };
  parallel_for(context, order_.size(), 128 * kLeafSize, [&](Chunk chunk) {
    for (size_t position = chunk.begin; position < chunk.end; ++position) {
      const float* const values = points.values[order_[position]];
      expand_box(boxes_[get_leaf(Index(position))], values, values, order_[position]);
    }
  });
  for (Node node = 2 * leaf_count_ - 1; node > 1; --node) {
    expand_box(boxes_[node / 2], boxes_[node].low, boxes_[node].high, boxes_[node].min_point);
  }
}

std::span<const Index> KdTree::get_leaf_points(Node leaf) const {
  const size_t begin = std::min((leaf - leaf_count_) * kLeafSize, order_.size());
  return order().subspan(begin, std::min(kLeafSize, order_.size() - begin));
}

Index KdTree::find_position(const QuantizedPoints& queries, Index query) const {
  if (&queries == &points_) return inverse_order_[query];
  const float* const values = queries.values[query];
  const auto compute_distance = [&](const Box& box) {
    float distance = 0;
    for (size_t axis = 0; axis < points_.dimensions; ++axis) {
      distance += std::max({box.low[axis] - values[axis], values[axis] - box.high[axis], 0.0f});
    }
    return distance;
  };
  Node node = 1;
  while (node < leaf_count_)
    node = 2 * node + (compute_distance(boxes_[2 * node + 1]) < compute_distance(boxes_[2 * node]));
  return Index((node - leaf_count_) * kLeafSize);
}

Array<Index> KdTree::find_common_labels(const Index* labels) const {
  Array<Index> node_labels(2 * leaf_count_, -1);
  for (Node node = 2 * leaf_count_ - 1; node > 0; --node) {
    if (node < leaf_count_) {
      const bool has_one_child = boxes_[2 * node + 1].low[0] == kInfinity;
      if (has_one_child || node_labels[2 * node] == node_labels[2 * node + 1])
        node_labels[node] = node_labels[2 * node];
    } else if (const std::span<const Index> leaf_points = get_leaf_points(node);
               !leaf_points.empty()) {
      const auto has_same_label = [&](Index point) {
        return labels[point] == labels[leaf_points[0]];
      };
      if (std::ranges::all_of(leaf_points, has_same_label))
        node_labels[node] = labels[leaf_points[0]];
    }
  }
  return node_labels;
}

KdTree::QueryCoordinates KdTree::transpose_queries(const QuantizedPoints& queries,
                                                   std::span<const Index> block) const {
  QueryCoordinates coordinates{};
  for (size_t lane = 0; lane < block.size(); ++lane) {
    for (size_t axis = 0; axis < points_.dimensions; ++axis) {
      coordinates[axis][lane] = queries.values[block[lane]][axis];
    }
  }
  return coordinates;
}

KdTree::LowerBounds KdTree::compute_lower_bounds(Node node,
                                                 const QueryCoordinates& coordinates) const {
  // Explicit vectors, because compilers do not vectorize the scalar form of this loop reliably.
  using Vector = float __attribute__((vector_size(16)));
  constexpr size_t kVectorWidth = 4, kVectorCount = kLanes / kVectorWidth;
  const bool is_squared = points_.norm == Norm::l2;
  Vector sums[kVectorCount] = {};
  for (size_t axis = 0; axis < points_.dimensions; ++axis) {
    const Vector low = boxes_[node].low[axis] - Vector{}, high = boxes_[node].high[axis] - Vector{};
    for (size_t v = 0; v < kVectorCount; ++v) {
      Vector values;
      std::memcpy(&values, &coordinates[axis][v * kVectorWidth], sizeof values);
      const Vector below = low - values, above = values - high;
      const Vector signed_distance = below > above ? below : above;
      const Vector distance = signed_distance > Vector{} ? signed_distance : Vector{};
      sums[v] += is_squared ? kRoundingFactor * distance * distance : kRoundingFactor * distance;
    }
  }
  return std::bit_cast<LowerBounds>(sums);
}

bool KdTree::may_improve(Node node, const LowerBounds& lower_bounds, size_t query_count,
                         const TopKSelector& top_k, float max_score) const {
  const auto min_point = static_cast<Index>(boxes_[node].min_point);
  for (size_t lane = 0; lane < query_count; ++lane) {
    if (lower_bounds[lane] <= max_score &&
        make_key(lower_bounds[lane], min_point) < top_k.at(top_k.k() - 1, lane))
      return true;
  }
  return false;
}

}  // namespace nearfield::neighbors
