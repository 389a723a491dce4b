#include "manifold/repulsion.hpp"

#include "base/simd.hpp"

namespace nearfield::manifold {
NEARFIELD_KERNELS_BEGIN
namespace {

struct Sources {
  const float* center[3];
  const float* mass;
  size_t source_count;
};

// Collects the cells that approximate all points, as seen from the points [begin, end). The
// traversal is breadth-first and tests a vector of cells at a time, so it has no branch to
// mispredict.
template <size_t axis_count>
Sources collect_sources(const BarnesHutTree& tree, size_t begin, size_t end,
                        TraversalScratch& scratch) {
  constexpr size_t kParentsPerVector = kWidth / kBranching;
  const std::span<const TreeLevel> levels = tree.levels();
  Floats lower[axis_count], upper[axis_count];
  float* source_centers[axis_count];
  for (size_t axis = 0; axis < axis_count; ++axis) {
    const float* const points = levels[0].center[axis].data();
    float min_value = points[begin], max_value = min_value;
    for (size_t i = begin + 1; i < end; ++i) {
      min_value = std::min(min_value, points[i]);
      max_value = std::max(max_value, points[i]);
    }
    lower[axis] = splat(min_value), upper[axis] = splat(max_value);
    source_centers[axis] = scratch.center[axis].data();
  }

  float* const source_masses = scratch.mass.data();
  Index* opened_cells = scratch.opened_cells.data();
  Index* next_opened_cells = scratch.next_opened_cells.data();
  size_t source_count = 0, opened_count = 1;
  opened_cells[0] = 0;
  for (size_t level_index = levels.size(); level_index-- > 0 && opened_count > 0;) {
    const TreeLevel& level = levels[level_index];
    const float* const masses = level.mass.data();
    const float* const radii = level.squared_opening_radius.data();
    const float* centers[axis_count];
    for (size_t axis = 0; axis < axis_count; ++axis) centers[axis] = level.center[axis].data();
    const auto padding_parent = static_cast<Index>(level.mass.size() / kBranching - 1);
    for (size_t i = 0; i < kParentsPerVector; ++i) opened_cells[opened_count + i] = padding_parent;

    size_t next_count = 0;
    for (const Index* parents = opened_cells; parents < opened_cells + opened_count;
         parents += kParentsPerVector) {
      size_t first_child[kParentsPerVector];
      for (size_t parent = 0; parent < kParentsPerVector; ++parent) {
        first_child[parent] = kBranching * parents[parent];
      }
      const auto load_children = [&](const float* field) {
        return concat_parts(
            [&](size_t parent) { return load<Floats4>(field + first_child[parent]); });
      };
      Floats center[axis_count], squared_distance = {};
      for (size_t axis = 0; axis < axis_count; ++axis) {
        center[axis] = load_children(centers[axis]);
        const Floats displacement = center[axis] - min(max(center[axis], lower[axis]), upper[axis]);
        squared_distance += displacement * displacement;
      }
      const Floats mass = load_children(masses);
      const auto children = (Ints)concat_parts([&](size_t parent) {
        using Ints4 = std::int32_t __attribute__((vector_size(16)));
        return (Floats4)(Ints4{0, 1, 2, 3} + static_cast<std::int32_t>(first_child[parent]));
      });
      // Non-negative floats have the order of their bit patterns.
      const unsigned open_mask =
          compare_greater((Ints)load_children(radii), (Ints)squared_distance);
      const unsigned accept_mask = compare_greater((Ints)mass, Ints{}) & ~open_mask;
      next_count += store_selected(next_opened_cells + next_count, children, open_mask);
      for (size_t axis = 0; axis < axis_count; ++axis) {
        store_selected(source_centers[axis] + source_count, center[axis], accept_mask);
      }
      source_count += store_selected(source_masses + source_count, mass, accept_mask);
    }
    std::swap(opened_cells, next_opened_cells);
    opened_count = next_count;
  }
  return {{source_centers[0], source_centers[1], source_centers[axis_count - 1]},
          source_masses,
          source_count};
}

// Computes the repulsion of all `sources` on the kLanes points from `begin`, one point per lane.
// Returns their contribution to Z.
template <size_t axis_count>
double compute_lane_repulsion(const BarnesHutTree& tree, const Sources& sources, size_t begin,
                              MatrixView<float> forces) {
  const TreeLevel& points = tree.levels()[0];
  Floats target[kVectors][axis_count], repulsion[kVectors][axis_count] = {}, density[kVectors] = {};
  for (size_t v = 0; v < kVectors; ++v) {
    for (size_t axis = 0; axis < axis_count; ++axis) {
      target[v][axis] = load(&points.center[axis][begin + v * kWidth]);
    }
  }
  for (size_t source = 0; source < sources.source_count; ++source) {
    for (size_t v = 0; v < kVectors; ++v) {
      Floats displacement[axis_count], inverse_kernel = splat(1.0f);
      for (size_t axis = 0; axis < axis_count; ++axis) {
        displacement[axis] = target[v][axis] - sources.center[axis][source];
        inverse_kernel += displacement[axis] * displacement[axis];
      }
      const Floats kernel = reciprocal(inverse_kernel);
      const Floats weighted_kernel = kernel * sources.mass[source];
      density[v] += weighted_kernel;
      for (size_t axis = 0; axis < axis_count; ++axis) {
        repulsion[v][axis] += (weighted_kernel * kernel) * displacement[axis];
      }
    }
  }

  float lane_forces[axis_count][kLanes];
  Floats normalizer = {};
  for (size_t v = 0; v < kVectors; ++v) {
    for (size_t axis = 0; axis < axis_count; ++axis) {
      store(lane_forces[axis] + v * kWidth, repulsion[v][axis]);
    }
    // Subtract each point's self-interaction at distance 0. Padding lanes have zero mass.
    normalizer += (density[v] - reciprocal(splat(1.0f))) * load(&points.mass[begin + v * kWidth]);
  }
  for (size_t i = begin; i < std::min(begin + kLanes, points.cell_count); ++i) {
    float* const force = forces[tree.order()[i]];
    for (size_t axis = 0; axis < axis_count; ++axis) force[axis] = lane_forces[axis][i - begin];
  }
  return sum(normalizer);
}

template <size_t axis_count>
RepulsionSums compute_range_repulsion(const BarnesHutTree& tree, bool use_tree, size_t begin,
                                      size_t end, TraversalScratch& scratch,
                                      MatrixView<float> forces) {
  const TreeLevel& points = tree.levels()[0];
  const Sources all_points{
      {points.center[0].data(), points.center[1].data(), points.center[2].data()},
      points.mass.data(),
      points.cell_count};
  RepulsionSums sums;
  for (size_t group = begin; group < end; group += kGroupSize) {
    const size_t group_end = std::min(group + kGroupSize, end);
    const Sources sources =
        use_tree ? collect_sources<axis_count>(tree, group, group_end, scratch) : all_points;
    sums.source_count += sources.source_count;
    for (size_t block = group; block < group_end; block += kLanes) {
      sums.normalizer += compute_lane_repulsion<axis_count>(tree, sources, block, forces);
    }
  }
  return sums;
}

}  // namespace

RepulsionSums compute_group_repulsion(const BarnesHutTree& tree, bool use_tree, size_t begin,
                                      size_t end, TraversalScratch& scratch,
                                      MatrixView<float> forces) {
  return (tree.axis_count() == 2
              ? compute_range_repulsion<2>
              : compute_range_repulsion<3>)(tree, use_tree, begin, end, scratch, forces);
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(compute_group_repulsion)
}  // namespace nearfield::manifold
