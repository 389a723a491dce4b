#include "manifold/objective.hpp"

#include <cmath>

#include "manifold/layout.hpp"

namespace nearfield::manifold {

Objective::Objective(Context& context, const JointProbabilities& joint, size_t stride,
                     std::optional<float> angle)
    : context_(context),
      joint_(joint),
      angle_(angle),
      grain_(round_up(joint.edges.view().compute_row_grain(1 << 14), kLanes)),
      repulsion_(std::in_place, context, joint.order.size(), stride, angle),
      repulsive_forces_(joint.order.size(), stride, 0.0f),
      scratch_(context) {}

double Objective::sum_edge_costs(SparseView edges, MatrixView<const float> layout) {
  return parallel_sum(context_, layout.rows, grain_, [&](Chunk chunk) {
    return compute_edge_cost(edges, layout, chunk.begin, chunk.end);
  });
}

double Objective::estimate_divergence(MatrixView<const float> layout) {
  return sum_edge_costs(joint_.edges.view(), layout) + std::log(normalizer_) - joint_.entropy;
}

// KL = sum of p ln(1 + d^2) + ln Z - entropy(P). The first term is linear in P and symmetric, so it
// can be computed from the directed weights without storing all of P.
double Objective::compute_divergence(MatrixView<const float> layout,
                                     std::optional<SparseView> weights) {
  const auto reduced_angle = angle_ ? std::optional(std::min(*angle_, 0.2f)) : std::nullopt;
  repulsion_.emplace(context_, layout.rows, layout.columns, reduced_angle);
  const double normalizer = (*repulsion_)(layout, repulsive_forces_);
  double cost = 0;
  if (!weights) {
    cost = sum_edge_costs(joint_.edges.view(), layout);
  } else if (joint_.total_weight > 0) {
    cost = sum_edge_costs(*weights, unpack_layout(layout, joint_.order, layout.columns)) /
           joint_.total_weight;
  }
  return std::max(0.0, cost + std::log(normalizer) - joint_.entropy);
}

}  // namespace nearfield::manifold
