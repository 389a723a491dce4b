#include "manifold/barnes_hut_tree.hpp"

#include <cmath>

#include "structures/median_tree.hpp"

namespace nearfield::manifold {
namespace {

using structures::ProjectedPoint;

// The Student-t kernel is smooth below distance 1, so a much smaller cell approximates its points
// at any distance. Without softening, the compact initial layout and duplicate points would take
// quadratic time.
constexpr float kSoftening = 0.1f;

template <size_t axis_count>
void project_on_longest_side(MatrixView<const float> layout, std::span<ProjectedPoint> node) {
  // A sample of at most 32 points is sufficient to estimate the longest side.
  const size_t sample_stride = 1 + node.size() / 32;
  float lower[axis_count], upper[axis_count];
  for (size_t axis = 0; axis < axis_count; ++axis) {
    lower[axis] = upper[axis] = layout[node[0].point()][axis];
  }
  for (size_t i = sample_stride; i < node.size(); i += sample_stride) {
    for (size_t axis = 0; axis < axis_count; ++axis) {
      lower[axis] = std::min(lower[axis], layout[node[i].point()][axis]);
      upper[axis] = std::max(upper[axis], layout[node[i].point()][axis]);
    }
  }
  size_t longest_axis = 0;
  for (size_t axis = 1; axis < axis_count; ++axis) {
    if (upper[axis] - lower[axis] > upper[longest_axis] - lower[longest_axis]) longest_axis = axis;
  }
  for (ProjectedPoint& item : node) item = {layout[item.point()][longest_axis], item.point()};
}

// Computes the centers and bounds of the cells [begin, end) of `level` from `children`, along one
// axis. The loop is branchless so that the compiler vectorizes it.
void fit_axis(const TreeLevel& children, TreeLevel& level, size_t begin, size_t end, size_t axis) {
  const float* const child_masses = children.mass.data();
  const float* const child_centers = children.center[axis].data();
  const bool is_leaf_level = children.lower[axis].size() == 0;
  const float* const child_lower = is_leaf_level ? child_centers : children.lower[axis].data();
  const float* const child_upper = is_leaf_level ? child_centers : children.upper[axis].data();
  [=](const float* mass, float* __restrict center, float* __restrict lower, float* __restrict upper,
      float* __restrict max_side) {
    for (size_t cell = begin; cell < end; ++cell) {
      const size_t first_child = kBranching * cell;
      float moment = 0, min_value = child_lower[first_child], max_value = child_upper[first_child];
      for (size_t i = 0; i < kBranching; ++i) {
        moment += child_masses[first_child + i] * child_centers[first_child + i];
        min_value = std::min<float>(+child_lower[first_child + i], min_value);
        max_value = std::max<float>(+child_upper[first_child + i], max_value);
      }
      center[cell] = moment / mass[cell];
      lower[cell] = min_value;
      upper[cell] = max_value;
      max_side[cell] = std::max(max_value - min_value, +max_side[cell]);
    }
  }(level.mass.data(), level.center[axis].data(), level.lower[axis].data(),
    level.upper[axis].data(), level.squared_opening_radius.data());
}

void fit_cells(TreeLevel& children, TreeLevel& level, size_t begin, size_t end, size_t axis_count,
               float angle) {
  float* const radii = level.squared_opening_radius.data();
  std::fill(radii + begin, radii + end, 0.0f);
  for (size_t axis = 0; axis < axis_count; ++axis) {
    if (end == level.cell_count) {
      // Pad the last sibling group with zero-mass copies of its last cell.
      for (Array<float>* bound :
           {&children.center[axis], &children.lower[axis], &children.upper[axis]}) {
        if (bound->size() == 0) continue;
        std::fill(&(*bound)[children.cell_count], &(*bound)[kBranching * end],
                  (*bound)[children.cell_count - 1]);
      }
    }
    fit_axis(children, level, begin, end, axis);
  }
  const float inverse_angle = 1 / std::max(angle, 1e-9f);
  for (size_t cell = begin; cell < end; ++cell) {
    radii[cell] =
        std::max(0.0f, (radii[cell] * inverse_angle) * (radii[cell] * inverse_angle) - kSoftening);
  }
}

}  // namespace

BarnesHutTree::BarnesHutTree(size_t point_count, size_t axis_count)
    : axis_count_(axis_count), order_(make_identity_permutation(point_count)) {
  for (size_t cell_size = 1; levels_.empty() || levels_.back().cell_count > kBranching;
       cell_size *= kBranching) {
    TreeLevel& level = levels_.emplace_back();
    level.cell_count = ceil_div(point_count, cell_size);
    const size_t padded_size = round_up(level.cell_count, 4 * kLanes) + kBranching;
    level.mass = Array<float>(padded_size, 0.0f);
    level.squared_opening_radius = Array<float>(padded_size, 0.0f);
    for (size_t cell = 0; cell < level.cell_count; ++cell) {
      level.mass[cell] = static_cast<float>(std::min(cell_size, point_count - cell * cell_size));
    }
    for (size_t axis = 0; axis < axis_count; ++axis) {
      level.center[axis] = Array<float>(padded_size, 0.0f);
      if (cell_size == 1) continue;
      level.lower[axis] = Array<float>(padded_size);
      level.upper[axis] = Array<float>(padded_size);
    }
  }
}

void BarnesHutTree::sort(Context& context, MatrixView<const float> layout) {
  const auto project = axis_count_ == 2 ? project_on_longest_side<2> : project_on_longest_side<3>;
  structures::build_median_tree(
      context, order_, kBranching,
      [&](std::span<ProjectedPoint> node, std::uint64_t) { project(layout, node); });
}

void BarnesHutTree::refit(Context& context, MatrixView<const float> layout, float angle) {
  // Each chunk is exactly one cell of this level, so its subtree can be fitted independently.
  constexpr size_t kChunkLevel = 5;
  parallel_for(context, order_.size(), size_t{1} << 2 * kChunkLevel, [&](Chunk chunk) {
    for (size_t axis = 0; axis < axis_count_; ++axis) {
      float* const center = levels_[0].center[axis].data();
      for (size_t i = chunk.begin; i < chunk.end; ++i) center[i] = layout[order_[i]][axis];
    }
    size_t begin = chunk.begin, end = chunk.end;
    for (size_t level_index = 1; level_index <= kChunkLevel && level_index < levels_.size();
         ++level_index) {
      begin /= kBranching;
      end = ceil_div(end, kBranching);
      fit_cells(levels_[level_index - 1], levels_[level_index], begin, end, axis_count_, angle);
    }
  });
  for (size_t level_index = kChunkLevel + 1; level_index < levels_.size(); ++level_index) {
    fit_cells(levels_[level_index - 1], levels_[level_index], 0, levels_[level_index].cell_count,
              axis_count_, angle);
  }
}

}  // namespace nearfield::manifold
