#include "cluster/kmeans.hpp"

#include <numeric>

#include "cluster/assignment.hpp"

namespace nearfield::cluster {
namespace {

// Per-cluster totals, updated incrementally from the rows whose labels change.
struct ClusterTotals {
  ClusterTotals(size_t cluster_count, size_t column_count)
      : member_counts(cluster_count, 0),
        weights(cluster_count, 0.0),
        sums(cluster_count, column_count, 0.0) {}

  void apply_moves(Context& context, const Rows& rows, std::span<const double> row_weights,
                   std::span<const Index> labels, std::span<const Assignment::Move> moves) {
    // Each task updates a disjoint range of clusters, so the sums do not depend on task_count.
    const size_t task_count = moves.size() * rows.values_per_row > 1 << 16 ? context.threads() : 1;
    parallel_for(
        context, member_counts.size(), ceil_div(member_counts.size(), task_count),
        [&](Chunk chunk) {
          const auto update_cluster = [&](Index cluster, Index row, int sign) {
            if (size_t(cluster) - chunk.begin >= chunk.end - chunk.begin || row_weights[row] == 0)
              return;
            weights[cluster] += sign * row_weights[row];
            rows.add_scaled_row(row, sign * row_weights[row], sums[cluster]);
            if ((member_counts[cluster] += sign) > 0) return;
            weights[cluster] = 0;  // discard the rounding residue
            std::fill_n(sums[cluster], sums.columns, 0.0);
          };
          for (const auto [row, previous_label] : moves)
            update_cluster(previous_label, row, -1), update_cluster(labels[row], row, 1);
        });
  }

  Array<Index> member_counts;  // rows with nonzero weight
  Array<double> weights;
  Matrix<double> sums;
};

// Returns whether any center was relocated, which is false if every row equals a center.
bool relocate_empty_clusters(const Rows& rows, std::span<const double> weights,
                             const Assignment& assignment, const ClusterTotals& totals,
                             std::span<const Index> constrained_rows, MatrixView<double> centers) {
  if (std::ranges::find(totals.member_counts, 0) == totals.member_counts.end()) return false;
  Array<double> distances = assignment.compute_distances();
  for (size_t row = 0; row < rows.row_count; ++row) distances[row] *= weights[row] > 0;
  for (const Index row : constrained_rows) distances[row] = 0;
  bool relocated = false;
  for (size_t cluster = 0; cluster < centers.rows; ++cluster) {
    if (totals.member_counts[cluster] > 0) continue;
    double* const farthest = std::ranges::max_element(distances);
    if (*farthest == 0) break;
    std::fill_n(centers[cluster], rows.column_count, 0.0);
    rows.add_scaled_row(farthest - distances.begin(), 1, centers[cluster]);
    std::replace(distances.begin(), distances.end(), double{*farthest}, 0.0);  // and duplicates
    relocated = true;
  }
  return relocated;
}

// Returns the sum of squared center shifts.
double move_to_means(const ClusterTotals& totals, MatrixView<double> centers) {
  double shift = 0;
  for (size_t cluster = 0; cluster < centers.rows; ++cluster) {
    for (size_t j = 0; totals.weights[cluster] > 0 && j < centers.columns; ++j) {
      const double mean = totals.sums[cluster][j] / totals.weights[cluster];
      shift += (mean - centers[cluster][j]) * (mean - centers[cluster][j]);
      centers[cluster][j] = mean;
    }
  }
  return shift;
}

}  // namespace

Clustering run_kmeans(Context& context, const Rows& rows, std::span<const double> weights,
                      MatrixView<double> centers, const KMeansOptions& options,
                      const Constraints& constraints) {
  // With duplicate rows, rounding can empty a cluster repeatedly.
  constexpr size_t kMaxRelocations = 10;
  Assignment assignment(context, rows, centers, constraints.rows);
  ClusterTotals totals(centers.rows, rows.column_count);
  std::vector<Index> constrained_labels(constraints.rows.size(), -1);
  size_t iteration = 0, relocation_count = 0;
  for (bool converged = false;; ++iteration) {
    std::vector<Assignment::Move> moves = assignment.update(centers);
    if (!constrained_labels.empty()) constraints.assign(centers, constrained_labels);
    for (size_t i = 0; i < constrained_labels.size(); ++i) {
      Index& label = assignment.labels[constraints.rows[i]];
      if (label != constrained_labels[i])
        moves.push_back({constraints.rows[i], std::exchange(label, constrained_labels[i])});
    }
    totals.apply_moves(context, rows, weights, assignment.labels, moves);
    if (iteration == options.max_iterations) break;
    const bool relocated =
        relocation_count < kMaxRelocations &&
        relocate_empty_clusters(rows, weights, assignment, totals, constraints.rows, centers);
    relocation_count += relocated;
    if (!relocated && (converged || moves.empty())) break;
    converged = move_to_means(totals, centers) <= options.tolerance && !relocated;
    context.progress.report("k-means", double(iteration) / options.max_iterations);
  }
  context.progress.report("k-means", 1);
  const Array<double> distances = assignment.compute_distances();
  const double inertia =
      std::inner_product(distances.begin(), distances.end(), weights.begin(), 0.0);
  return {std::move(assignment.labels), std::move(totals.weights), std::move(totals.sums), inertia,
          iteration};
}

}  // namespace nearfield::cluster
