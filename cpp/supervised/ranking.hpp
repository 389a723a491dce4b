// The squared hinge loss over all pairs of rows that have the same query and different relevance.
#pragma once

#include "supervised/objective.hpp"

namespace nearfield::supervised {

// Pairs are not enumerated: a sweep in score order accumulates them in a Fenwick tree over the
// relevance levels, so a query of n rows costs O(n log n) (Lee and Lin 2014).
class RankingObjective final : public optimize::Objective {
 public:
  // The rows of query q are query_rows[query_offsets[q]] to query_rows[query_offsets[q + 1] - 1].
  // levels[row] is the 0-based dense rank of the row's relevance within its query. The weight of a
  // pair is the product of its row weights.
  RankingObjective(PenalizedDesign& problem, std::span<const Offset> query_offsets,
                   std::span<const Index> query_rows, const Index* levels, const double* weights);

  double evaluate(ConstVector point, Vector gradient) override;
  void precondition(Vector vector) override { problem_.precondition(vector); }

 private:
  double compute_query_loss(std::span<Index> rows, const double* scores);

  PenalizedDesign& problem_;
  std::span<const Offset> query_offsets_;
  Array<Index> query_rows_, all_rows_;
  const Index* levels_;
  const double* weights_;
  Array<double> derivatives_;
};

}  // namespace nearfield::supervised
