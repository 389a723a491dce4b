#include "neighbors/dense_row_space.hpp"

namespace nearfield::neighbors {

// Below this score, rounding the point to float32 can change a distance by 1 part in 30,000. The
// extra axis that represents a blank query row may be missing from the space.
float DenseRowSpace::min_reliable_score(size_t point) const {
  if (rows_.scaling().has_zero_norm(row(point))) return std::numeric_limits<float>::infinity();
  return get_length(point) * static_cast<float>(distance_to_score(norm_, 0x1p-8));
}

double DenseRowSpace::compute_precise_score(const Space& queries, size_t query,
                                            size_t point) const {
  thread_local std::vector<double> query_values, point_values;
  static_cast<const DenseRowSpace&>(queries).rows_.read_float64(queries.row(query), query_values);
  rows_.read_float64(row(point), point_values);
  double score = 0;
  for (size_t j = 0; j < query_values.size(); ++j)
    score += distance_to_score(norm_, query_values[j] - point_values[j]);
  return score;
}

}  // namespace nearfield::neighbors
