#include "manifold/repulsion.hpp"

#include <limits>

#include "manifold/layout.hpp"

namespace nearfield::manifold {
namespace {

// The approximate cost of one sort, in sources per group.
constexpr double kSortCost = 200;
constexpr double kMaxPendingSorts = 16;

}  // namespace

TraversalScratch::TraversalScratch(size_t point_count)
    : mass(point_count + 4 * kLanes), opened_cells(mass.size()), next_opened_cells(mass.size()) {
  for (Array<float>& axis : center) axis = Array<float>(mass.size());
}

Repulsion::Repulsion(Context& context, size_t point_count, size_t stride,
                     std::optional<float> angle)
    : context_(context),
      angle_(angle),
      tree_(point_count, get_axis_count(stride)),
      scratch_(context) {}

// Sorts whenever the excess traversal cost of the stale order reaches kSortCost: at nearly every
// iteration while steps are large, and at about every 20th when they are small.
double Repulsion::operator()(MatrixView<const float> layout, MatrixView<float> forces) {
  if (angle_ && (min_source_count_ == 0 || excess_source_count_ >= kSortCost)) {
    tree_.sort(context_, layout);
    min_source_count_ = std::numeric_limits<double>::infinity();
    excess_source_count_ =
        std::clamp(excess_source_count_, kSortCost, kMaxPendingSorts * kSortCost) - kSortCost;
  }
  tree_.refit(context_, layout, angle_.value_or(0));
  const size_t groups_per_chunk = angle_.value_or(0) < 0.1f ? 1 : 8;
  const RepulsionSums sums =
      parallel_sum(context_, layout.rows, groups_per_chunk * kGroupSize, [&](Chunk chunk) {
        return compute_group_repulsion(tree_, angle_.has_value(), chunk.begin, chunk.end,
                                       scratch_.get(chunk, layout.rows), forces);
      });
  const double sources_per_group =
      static_cast<double>(sums.source_count) / ceil_div(layout.rows, kGroupSize);
  min_source_count_ = std::min(min_source_count_, sources_per_group);
  excess_source_count_ += sources_per_group - min_source_count_;
  return std::max(sums.normalizer, 1e-12);
}

}  // namespace nearfield::manifold
