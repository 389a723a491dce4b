// Each metric is the Euclidean or the Manhattan distance between normalized rows.
#pragma once

#include "linalg/row_scaling.hpp"

namespace nearfield::neighbors {

enum class Metric { euclidean, cosine, manhattan, correlation };

// A score is the squared distance under l2, and the distance itself under l1.
enum class Norm { l2, l1 };

constexpr Norm get_norm(Metric metric) { return metric == Metric::manhattan ? Norm::l1 : Norm::l2; }

constexpr linalg::RowNorm get_row_norm(Metric metric) {
  if (metric == Metric::cosine) return linalg::RowNorm::unit_length;
  if (metric == Metric::correlation) return linalg::RowNorm::centered_unit_length;
  return linalg::RowNorm::none;
}

// The score of a distance, which is also the term that one column's difference adds to a score.
constexpr double distance_to_score(Norm norm, double difference) {
  return norm == Norm::l2 ? difference * difference : difference < 0 ? -difference : difference;
}

}  // namespace nearfield::neighbors
