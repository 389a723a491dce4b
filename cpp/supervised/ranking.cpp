#include "supervised/ranking.hpp"

#include <cmath>

namespace nearfield::supervised {
namespace {

struct WeightedSums {
  double weight = 0, score = 0;  // the sums of weight and of weight * score
};

class FenwickTree {
 public:
  explicit FenwickTree(size_t size) : nodes_(size + 1) {}

  void add(size_t level, double weight, double score) {
    for (size_t index = level + 1; index < nodes_.size(); index += index & -index) {
      nodes_[index].weight += weight;
      nodes_[index].score += weight * score;
    }
  }

  WeightedSums sum_below(size_t level) const {
    WeightedSums total;
    for (size_t index = level; index > 0; index &= index - 1) {
      total.weight += nodes_[index].weight;
      total.score += nodes_[index].score;
    }
    return total;
  }

 private:
  std::vector<WeightedSums> nodes_;
};

}  // namespace

RankingObjective::RankingObjective(PenalizedDesign& problem, std::span<const Offset> query_offsets,
                                   std::span<const Index> query_rows, const Index* levels,
                                   const double* weights)
    : problem_(problem),
      query_offsets_(query_offsets),
      query_rows_(make_copy(query_rows)),
      all_rows_(make_identity_permutation(problem.design.row_count())),
      levels_(levels),
      weights_(weights),
      derivatives_(all_rows_.size(), 0.0) {}

double RankingObjective::compute_query_loss(std::span<Index> rows, const double* scores) {
  size_t max_level = 0;
  for (const Index row : rows) {
    if (!std::isfinite(scores[row])) return INFINITY;
    max_level = std::max(max_level, size_t(levels_[row]));
    derivatives_[row] = 0;
  }
  std::sort(rows.begin(), rows.end(),
            [&](Index a, Index b) { return std::pair(scores[a], a) < std::pair(scores[b], b); });
  // With violation = 1 - better + worse, violation^2 = violation + violation * worse - violation *
  // better, and each term can be summed separately.
  double loss = 0;
  const double origin = scores[rows[rows.size() / 2]];
  for (const double sign : {1.0, -1.0}) {  // each row as the less, then the more relevant of a pair
    const auto get_score = [&](Index row) { return sign * (scores[row] - origin); };
    const auto get_level = [&](Index row) {
      return sign > 0 ? max_level - levels_[row] : size_t(levels_[row]);
    };
    FenwickTree within_margin(max_level + 1);
    size_t added_count = 0;
    for (const Index row : rows) {
      for (; added_count < rows.size() && get_score(rows[added_count]) < get_score(row) + 1;
           ++added_count) {
        within_margin.add(get_level(rows[added_count]), weights_[rows[added_count]],
                          get_score(rows[added_count]));
      }
      const WeightedSums partners = within_margin.sum_below(get_level(row));
      const double violation_sum =
          weights_[row] * (partners.weight * (1 + get_score(row)) - partners.score);
      derivatives_[row] += 2 * sign * violation_sum;
      loss += violation_sum * (0.5 + get_score(row));
    }
    std::reverse(rows.begin(), rows.end());
  }
  return loss;
}

double RankingObjective::evaluate(ConstVector point, Vector gradient) {
  const double intercept = 0;
  const Matrix<double> all_scores =
      compute_linear_scores(problem_.context, problem_.design, point.data(), &intercept);
  const size_t query_count = query_offsets_.size() - 1;
  const double loss = parallel_sum(
      problem_.context, query_count, compute_grain(32 * all_rows_.size() / query_count),
      [&](Chunk chunk) {
        double total = 0;
        for (size_t query = chunk.begin; query < chunk.end; ++query) {
          total += compute_query_loss({&query_rows_[query_offsets_[query]],
                                       size_t(query_offsets_[query + 1] - query_offsets_[query])},
                                      all_scores[0]);
        }
        return total;
      });
  return loss + problem_.accumulate_gradient(all_rows_, point, gradient, [&](RowBatch& batch) {
    for (size_t i = 0; i < batch.row_indices().size(); ++i)
      batch.values[0][i] = derivatives_[batch.row_indices()[i]];
    return 0.0;
  });
}

}  // namespace nearfield::supervised
