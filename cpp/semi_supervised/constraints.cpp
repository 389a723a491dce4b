#include "semi_supervised/constraints.hpp"

#include "semi_supervised/cannot_link.hpp"

namespace nearfield::semi_supervised {

cluster::Constraints make_label_constraints(std::span<const Index> rows,
                                            std::span<const Index> labels) {
  return {rows, [labels](MatrixView<const double>, std::span<Index> out) {
            std::ranges::copy(labels, out.begin());
          }};
}

cluster::Constraints make_pairwise_constraints(Context& context, const cluster::Rows& rows,
                                               std::span<const double> weights,
                                               const PairwiseLinks& links) {
  const auto assign = [&context, &rows, weights, links](MatrixView<const double> centers,
                                                        std::span<Index> labels) {
    const Matrix<double> distances =
        cluster::compute_squared_distances(context, rows, links.rows, centers);
    Matrix<double> costs(links.conflicts.rows(), centers.rows, 0.0);
    std::vector<Index> group_labels(costs.rows, -1);
    for (size_t i = 0; i < labels.size(); ++i) {
      for (size_t cluster_index = 0; cluster_index < centers.rows; ++cluster_index)
        costs[links.groups[i]][cluster_index] +=
            weights[links.rows[i]] * distances[i][cluster_index];
      group_labels[links.groups[i]] = labels[i];
    }
    color_graph(context, links.conflicts, costs, links.max_backtracks, group_labels);
    for (size_t i = 0; i < labels.size(); ++i) labels[i] = group_labels[links.groups[i]];
  };
  return {links.rows, assign};
}

}  // namespace nearfield::semi_supervised
