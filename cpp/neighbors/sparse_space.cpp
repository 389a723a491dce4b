#include "neighbors/sparse_space.hpp"

#include <cmath>
#include <numeric>

namespace nearfield::neighbors {
namespace {

class SparseScanner final : public Scanner {
 public:
  SparseScanner(const SparsePoints& points, const SparsePoints& queries)
      : points_(points), block_{.source = queries} {
    block_.slots = Array<std::uint32_t>(points.postings.offsets.size() - 1, 0);
  }

  void load(std::span<const Index> queries) override {
    for (const auto& column : block_.columns) block_.slots[column.index] = 0;
    block_.columns.clear();
    block_.query_count = queries.size();
    std::copy(queries.begin(), queries.end(), block_.points.begin());
    for_each_entry([&](size_t, Index column, float) {
      if (std::exchange(block_.slots[column], 1) != 0) return;
      block_.columns.push_back({column, points_.postings.get_edges(column).data()});
    });
    std::sort(block_.columns.begin(), block_.columns.end(),
              [](const auto& left, const auto& right) { return left.index < right.index; });
    std::uint32_t slot = 0;
    for (const auto& column : block_.columns) block_.slots[column.index] = ++slot;
    block_.lane_values.assign((slot + 1) * kLanes, 0.0f);
    for_each_entry([&](size_t lane, Index column, float value) {
      block_.lane_values[block_.slots[column] * kLanes + lane] = value;
    });
  }

  void scan(std::span<const Index> candidates, TopKSelector& top_k) override {
    scan_sparse_rows(points_, block_, candidates, top_k);
  }

  void scan_sequential(std::span<const Index> run, TopKSelector& top_k) override {
    scan_postings(points_, block_, run.front(), run.back() + 1, top_k);
  }

 private:
  template <class Visit>
  void for_each_entry(const Visit& visit) const {
    const SparseView rows = block_.source.rows.view();
    for (size_t lane = 0; lane < block_.query_count; ++lane) {
      const Index row = block_.points[lane];
      for (Offset entry = rows.offsets[row]; entry < rows.offsets[row + 1]; ++entry) {
        visit(lane, rows.indices[entry], rows.values[entry]);
      }
    }
  }

  const SparsePoints& points_;
  SparseBlock block_;
};

// Whether short prefixes of the postings can rank the neighbors. Dot products must order like
// distances, so the rows need similar lengths; and rare columns must hold half of the squared
// weights.
bool is_text_like(SparseView matrix, std::span<const float> column_counts) {
  const auto row_count = static_cast<double>(matrix.rows());
  double rare_weight = 0, length_sum = 0, squared_length_sum = 0;
  for (size_t row = 0; row < matrix.rows(); ++row) {
    double length = 0;
    for (Offset entry = matrix.offsets[row]; entry < matrix.offsets[row + 1]; ++entry) {
      const double weight = distance_to_score(Norm::l2, matrix.values[entry]);
      length += weight;
      rare_weight += weight * (column_counts[matrix.indices[entry]] <= row_count / 16);
    }
    length_sum += length;
    squared_length_sum += length * length;
  }
  return 2 * rare_weight > length_sum &&
         length_sum * length_sum > 0.9 * row_count * squared_length_sum;
}

}  // namespace

float compute_direct_score(const SparsePoints& queries, Index query, const SparsePoints& points,
                           Index point) {
  const SparseView query_rows = queries.rows.view(), point_rows = points.rows.view();
  const Offset query_end = query_rows.offsets[query + 1], point_end = point_rows.offsets[point + 1];
  double score = 0;
  for (Offset i = query_rows.offsets[query], j = point_rows.offsets[point];
       i < query_end || j < point_end;) {
    const bool advances_query =
        i < query_end && (j == point_end || query_rows.indices[i] <= point_rows.indices[j]);
    const bool advances_point =
        j < point_end && (i == query_end || point_rows.indices[j] <= query_rows.indices[i]);
    score += distance_to_score(points.norm, (advances_query ? query_rows.values[i++] : 0.0) -
                                                (advances_point ? point_rows.values[j++] : 0.0));
  }
  const double mean_difference = double{queries.mean_lengths[query]} - points.mean_lengths[point];
  return static_cast<float>(std::max(0.0, score - mean_difference * mean_difference));
}

SparseSpace::SparseSpace(Context& context, const linalg::SparseRows& rows, Norm norm,
                         std::span<const Index> order, const Space* fitted)
    : Space(order, fitted ? fitted->costs() : estimate_costs(rows, norm)),
      points_{norm,
              structures::select_rows(context, rows.matrix(), order),
              Array<float>(size()),
              Array<float>(size()),
              {}} {
  const SparseView matrix = points_.rows.view();
  const linalg::RowScaling& scaling = rows.scaling();
  for (size_t point = 0; point < size(); ++point) {
    const float* const values = matrix.values + matrix.offsets[point];
    const auto add_term = [=](double total, float value) {
      return total + distance_to_score(norm, value);
    };
    // Unit lengths are treated as exact, so that rows with no common column tie.
    points_.lengths[point] = static_cast<float>(
        scaling.norm() == linalg::RowNorm::none
            ? std::accumulate(values, values + matrix.length(point), 0.0, add_term)
            : scaling.scale() * scaling.scale());
    points_.mean_lengths[point] = rows.mean_component(order[point]);
  }
  if (fitted) return;
  points_.postings =
      structures::collect_incoming_edges(context, matrix, make_identity_permutation(size()),
                                         make_identity_permutation(rows.columns()));
}

// Text has a high intrinsic dimension, so NN-descent scans many more candidates than on dense data.
ScanCosts SparseSpace::estimate_costs(const linalg::SparseRows& rows, Norm norm) {
  const SparseView matrix = rows.matrix();
  std::vector<float> column_counts(rows.columns());
  for (const Index column : std::span(matrix.indices, matrix.entries())) ++column_counts[column];
  const auto row_count = static_cast<double>(rows.rows());
  double posting_count = 0;  // read by one block of queries, per point
  for (const double entry_count : column_counts) {
    if (entry_count > 0)
      posting_count +=
          entry_count / row_count * (1 - std::pow(1 - entry_count / row_count, kLanes));
  }
  return {.sequential = 5 + 3 * posting_count,
          .random_access = 65 + 4 * static_cast<double>(matrix.entries()) / row_count,
          .typical_candidate_count = 15'000,
          .is_text_like = norm == Norm::l2 && is_text_like(matrix, column_counts)};
}

std::unique_ptr<Scanner> SparseSpace::make_scanner(const Space& queries) const {
  return std::make_unique<SparseScanner>(points_, static_cast<const SparseSpace&>(queries).points_);
}

}  // namespace nearfield::neighbors
