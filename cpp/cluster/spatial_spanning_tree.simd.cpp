#include "cluster/spatial_spanning_tree.hpp"

#include <array>
#include <cmath>

#include "base/simd.hpp"
#include "structures/disjoint_sets.hpp"
#include "structures/median_tree.hpp"

namespace nearfield::cluster {
NEARFIELD_KERNELS_BEGIN
namespace {

constexpr size_t kLeafVectors = kLanes / kDoubles;
constexpr size_t kLeavesPerChunk = 256;
constexpr size_t kBoundCacheSize = 256;
constexpr double kUnbounded = 1e250;        // exceeds every squared distance between points
constexpr double kEmptyCoordinate = 1e150;  // an empty box is farther than kUnbounded

// All distances are squared. Columns beyond those of the rows are zero.
template <size_t dimensions>
class SpatialForest {
 public:
  SpatialForest(Context& context, MatrixView<const double> rows)
      : context_(context),
        point_count_(rows.rows),
        leaves_(ceil_div(point_count_, kLanes)),
        first_leaf_(std::bit_ceil(leaves_.size())),
        order_(make_identity_permutation(point_count_)),
        components_(make_identity_permutation(point_count_)),
        component_count_(point_count_),
        targets_(point_count_, -1),
        distances_(point_count_, 0) {
    build_kd_tree(rows);
  }

  SpanningTree build_spanning_tree() {
    SpanningTree tree{Matrix<Index>(point_count_ - 1, 2), Array<double>(point_count_ - 1)};
    while (component_count_ > 1) {
      label_nodes();
      best_edges_.assign(component_count_, {kUnbounded, -1});
      collect_best_edges();
      parallel_for(context_, leaves_.size(), kLeavesPerChunk,
                   [&](Chunk chunk) { search_leaves(chunk); });
      collect_best_edges();
      merge_components(tree);
      context_.progress.report("spanning tree",
                               1 - std::log(component_count_) / std::log(point_count_));
    }
    return tree;
  }

 private:
  // Components are stored as doubles, because SSE2 cannot compare 64-bit integers.
  struct Leaf {
    double coordinates[dimensions][kLanes], components[kLanes];
  };
  // Node 1 is the root, and node i has the children 2i and 2i + 1.
  struct Node {
    double low[dimensions], high[dimensions];
    double component;  // that of all its points, or -1

    static Node make_empty() {
      Node node{{}, {}, -1};
      std::fill_n(node.low, dimensions, kEmptyCoordinate);
      std::fill_n(node.high, dimensions, -kEmptyCoordinate);
      return node;
    }
    void expand_axis(size_t axis, double other_low, double other_high) {
      low[axis] = std::min(low[axis], other_low), high[axis] = std::max(high[axis], other_high);
    }
  };
  struct Query {
    Doubles coordinates[dimensions][kLeafVectors], components[kLeafVectors];
    Doubles bounds[kLeafVectors], targets[kLeafVectors];
  };
  struct Edge {
    double distance;
    Index source;
  };

  // The last leaf is padded with copies of the last point.
  size_t get_point(size_t leaf, size_t lane) const {
    return std::min(leaf * kLanes + lane, point_count_ - 1);
  }

  void build_kd_tree(MatrixView<const double> rows) {
    const size_t column_count = std::min(dimensions, rows.columns);
    const auto project_on_widest_axis = [&](std::span<structures::ProjectedPoint> points, auto) {
      Node box = Node::make_empty();
      for (size_t i = 0; i < points.size(); i += 1 + points.size() / 64) {
        const double* const row = rows[points[i].point()];
        for (size_t axis = 0; axis < column_count; ++axis)
          box.expand_axis(axis, row[axis], row[axis]);
      }
      size_t widest = 0;
      for (size_t axis = 1; axis < column_count; ++axis) {
        if (box.high[axis] - box.low[axis] > box.high[widest] - box.low[widest]) widest = axis;
      }
      // A projection is a float, so its origin must be near the typical point, not an outlier.
      const auto get_value = [&](size_t i) { return rows[points[i].point()][widest]; };
      const auto [low, high] = std::minmax({get_value(0), get_value(points.size() - 1)});
      const double origin = std::clamp(get_value(points.size() / 2), low, high);
      for (auto& entry : points)
        entry = {static_cast<float>(rows[entry.point()][widest] - origin), entry.point()};
    };
    structures::build_median_tree(context_, order_, kLanes, project_on_widest_axis);

    nodes_ = Array<Node>(2 * first_leaf_, Node::make_empty());
    parallel_for(context_, leaves_.size(), kLeavesPerChunk, [&](Chunk chunk) {
      for (size_t leaf = chunk.begin; leaf < chunk.end; ++leaf) {
        for (size_t lane = 0; lane < kLanes; ++lane) {
          const double* const row = rows[order_[get_point(leaf, lane)]];
          for (size_t axis = 0; axis < dimensions; ++axis) {
            const double value = axis < column_count ? row[axis] : 0;
            leaves_[leaf].coordinates[axis][lane] = value;
            nodes_[first_leaf_ + leaf].expand_axis(axis, value, value);
          }
        }
      }
    });
    for (size_t node = 2 * first_leaf_ - 1; node > 1; --node) {
      for (size_t axis = 0; axis < dimensions; ++axis)
        nodes_[node / 2].expand_axis(axis, nodes_[node].low[axis], nodes_[node].high[axis]);
    }
  }

  // Updates the components of the leaves and nodes, and clears the targets that are now internal.
  void label_nodes() {
    parallel_for(context_, leaves_.size(), kLeavesPerChunk, [&](Chunk chunk) {
      for (size_t leaf = chunk.begin; leaf < chunk.end; ++leaf) {
        const Index first_component = components_[leaf * kLanes];
        bool is_uniform = true;
        for (size_t lane = 0; lane < kLanes; ++lane) {
          const size_t point = get_point(leaf, lane);
          const Index component = components_[point], target = targets_[point];
          leaves_[leaf].components[lane] = component;
          is_uniform &= component == first_component;
          targets_[point] = target | -Index(components_[std::max(target, 0)] == component);
        }
        nodes_[first_leaf_ + leaf].component = is_uniform ? first_component : -1;
      }
    });
    for (size_t node = first_leaf_ - 1; node > 0; --node) {
      const Node &left = nodes_[2 * node], &right = nodes_[2 * node + 1];
      const bool is_uniform = left.component == right.component || right.low[0] == kEmptyCoordinate;
      nodes_[node].component = is_uniform ? left.component : -1;
    }
  }

  void collect_best_edges() {
    for (size_t point = 0; point < point_count_; ++point) {
      if (targets_[point] < 0) continue;
      Edge& edge = best_edges_[components_[point]];
      const Index is_shorter = -Index(distances_[point] < edge.distance);  // a mask avoids a branch
      edge = {std::min(distances_[point], edge.distance),
              (Index(point) & is_shorter) | (edge.source & ~is_shorter)};
    }
  }

  // A chunk tightens only its own copies of the components' bounds, so that the choice among edges
  // of equal length does not depend on the thread count.
  void search_leaves(Chunk chunk) {
    struct CachedBound {
      Index component = -1;
      double distance = 0;
    };
    std::array<CachedBound, kBoundCacheSize> cache;
    for (size_t leaf = chunk.begin; leaf < chunk.end; ++leaf) {
      const size_t first_point = leaf * kLanes;
      const size_t lane_count = std::min(kLanes, point_count_ - first_point);
      double bounds[kLanes] = {}, targets[kLanes];
      unsigned active_lanes = 0;
      for (size_t lane = 0; lane < lane_count; ++lane) {
        const size_t point = first_point + lane;
        const Index component = components_[point];
        const CachedBound& cached = cache[size_t(component) % kBoundCacheSize];
        const double bound =
            *(cached.component == component ? &cached.distance : &best_edges_[component].distance);
        // This excludes the points that have a target, because their edges are in best_edges_.
        const bool is_active = distances_[point] < bound;
        bounds[lane] = bound * is_active;
        active_lanes |= unsigned{is_active} << lane;
      }
      if (!active_lanes) continue;
      search_from_leaf(leaf, bounds, targets);
      for (; active_lanes; active_lanes &= active_lanes - 1) {
        const size_t lane = std::countr_zero(active_lanes), point = first_point + lane;
        distances_[point] = bounds[lane];
        targets_[point] = std::min(Index(targets[lane]), Index(point_count_ - 1));
        CachedBound& cached = cache[size_t(components_[point]) % kBoundCacheSize];
        const double previous_bound =
            cached.component == components_[point] ? cached.distance : kUnbounded;
        cached = {components_[point], std::min(previous_bound, bounds[lane])};
      }
      if (leaf % 16 == 15) context_.checkpoint(chunk.worker);
    }
  }

  // Finds each lane's nearest point of another component below its bound, or -1, and lowers the
  // bound to its distance. The search ascends from the leaf, so that the bounds tighten early.
  void search_from_leaf(size_t leaf, double* bounds, double* targets) const {
    Query query;
    std::memcpy(query.coordinates, leaves_[leaf].coordinates, sizeof query.coordinates);
    std::memcpy(query.components, leaves_[leaf].components, sizeof query.components);
    std::memcpy(query.bounds, bounds, sizeof query.bounds);
    for (Doubles& target : query.targets) target = splat(-1.0);
    const Node& origin = nodes_[first_leaf_ + leaf];
    const auto compute_gap = [&](const Node& node) {
      double gap = 0;
      for (size_t axis = 0; axis < dimensions; ++axis) {
        const double center = (origin.low[axis] + origin.high[axis]) / 2;
        gap += std::max(0.0, std::max(node.low[axis] - center, center - node.high[axis]));
      }
      return gap;
    };
    size_t stack[64], stack_size = 0;
    if (origin.component < 0) scan_leaf(query, leaf);
    for (size_t ancestor = first_leaf_ + leaf; ancestor > 1; ancestor /= 2) {
      stack[stack_size++] = ancestor ^ 1;
      while (stack_size) {
        const size_t node = stack[--stack_size];
        if (!may_improve(query, nodes_[node])) continue;
        if (node >= first_leaf_) {
          scan_leaf(query, node - first_leaf_);
          continue;
        }
        const size_t nearer =
            2 * node + (compute_gap(nodes_[2 * node + 1]) < compute_gap(nodes_[2 * node]));
        stack[stack_size++] = nearer ^ 1;
        stack[stack_size++] = nearer;
      }
    }
    std::memcpy(bounds, query.bounds, sizeof query.bounds);
    std::memcpy(targets, query.targets, sizeof query.targets);
  }

  // Unfused products make the distances equal at every SIMD level.
  static Doubles square(Doubles values) { return keep_in_register(values * values); }

  static bool may_improve(const Query& query, const Node& node) {
    Doubles max_margin{};
    for (size_t v = 0; v < kLeafVectors; ++v) {
      Doubles distance{};
      for (size_t axis = 0; axis < dimensions; ++axis) {
        const Doubles values = query.coordinates[axis][v];
        const Doubles term =
            square(values - max(min(values, splat(node.high[axis])), splat(node.low[axis])));
        distance = axis ? distance + term : term;
      }
      const Doubles margin = query.bounds[v] - distance;
      max_margin = query.components[v] == node.component ? max_margin : max(max_margin, margin);
    }
    return compare_greater(Ints{}, (Ints)(max_margin > Doubles{}));
  }

  void scan_leaf(Query& query, size_t leaf) const {
    const Leaf& candidates = leaves_[leaf];
    Doubles candidate = splat(double(Offset(leaf * kLanes)));
    for (size_t lane = 0; lane < kLanes; ++lane, candidate += 1) {
      for (size_t v = 0; v < kLeafVectors; ++v) {
        Doubles distance = square(query.coordinates[0][v] - candidates.coordinates[0][lane]);
        for (size_t axis = 1; axis < dimensions; ++axis)
          distance += square(query.coordinates[axis][v] - candidates.coordinates[axis][lane]);
        distance =
            query.components[v] == candidates.components[lane] ? splat(kUnbounded) : distance;
        query.targets[v] = distance < query.bounds[v] ? candidate : query.targets[v];
        query.bounds[v] = min(distance, query.bounds[v]);
      }
    }
  }

  // Adds each component's best edge to `tree`, and renumbers the merged components from 0.
  void merge_components(SpanningTree& tree) {
    structures::DisjointSets sets(component_count_);
    size_t edge_count = point_count_ - component_count_;
    for (const auto [distance, source] : best_edges_) {
      // Edges of equal length can form a cycle, from which any one edge can be dropped.
      if (!sets.unite(components_[source], components_[targets_[source]])) continue;
      tree.endpoints[edge_count][0] = order_[source];
      tree.endpoints[edge_count][1] = order_[targets_[source]];
      tree.lengths[edge_count++] = std::sqrt(distance);
    }
    Array<Index> new_components(component_count_, -1);
    component_count_ = 0;
    for (size_t component = 0; component < new_components.size(); ++component) {
      Index& root_component = new_components[sets.find(Index(component))];
      if (root_component < 0) root_component = Index(component_count_++);
      new_components[component] = root_component;
    }
    for (Index& component : components_) component = new_components[component];
  }

  Context& context_;
  size_t point_count_;
  Array<Leaf> leaves_;
  size_t first_leaf_;  // the node of leaf 0
  Array<Node> nodes_;
  Array<Index> order_;  // the row of each point; points are numbered in leaf order
  Array<Index> components_;
  size_t component_count_;
  // Each point's nearest point of another component and its distance, or -1 and a lower bound.
  Array<Index> targets_;
  Array<double> distances_;
  std::vector<Edge> best_edges_;  // per component
};

}  // namespace

SpanningTree build_spatial_spanning_tree(Context& context, MatrixView<const double> rows) {
  if (rows.columns <= 2) return SpatialForest<2>(context, rows).build_spanning_tree();
  if (rows.columns == 3) return SpatialForest<3>(context, rows).build_spanning_tree();
  return SpatialForest<kMaxSpatialDimensions>(context, rows).build_spanning_tree();
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(build_spatial_spanning_tree)
}  // namespace nearfield::cluster
