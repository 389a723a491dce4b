// Scores computed in float64 from the input rows, and error bounds for the float32 scores.
#pragma once

#include <cmath>

#include "neighbors/points.hpp"

namespace nearfield::neighbors {

// An input with its float32 representation, and the properties that the error bounds depend on.
struct SourceRows {
  SourceRows(const Input& input, const Points& points, const Space& space);

  Input input;
  const Points& points;
  const Space& space;
  const linalg::RowScaling& scaling;
  bool has_small_integers = false;  // every value is an integer that float32 centers exactly
  double min_normalized_value = 0;  // of the stored entries; sparse cosine only
  double max_mean_length = 0;       // sparse correlation only
};

// Bounds the rounding error of one query's float32 scores.
struct ErrorBound {
  Norm norm;
  double coordinate_error;  // as a distance, from rounding the coordinates to float32
  double relative_error;    // of the score, from float32 arithmetic
  double absolute_error;    // of the score, from cancellation in sparse rows
  double exact_below;       // float32 scores below this have no error

  // If a pair's float32 or float64 score is at most `score`, the other is at most the result.
  double get_upper_bound(double score) const {
    if (score < exact_below) return score;
    const double sum = score + absolute_error;
    const double distance = (norm == Norm::l2 ? std::sqrt(sum) : sum) + coordinate_error;
    return distance_to_score(norm, distance) * (1 + relative_error) + absolute_error;
  }
};

// Scores have the scale of the spaces' float32 scores. Not thread-safe: use one copy per thread.
class Float64Scorer {
 public:
  Float64Scorer(const SourceRows& fitted, const SourceRows& queries)
      : fitted(fitted), queries(queries) {}

  // The arguments are indices into the two spaces.
  double compute_score(Index query, Index point);
  void prefetch_point(Index point) const;
  ErrorBound get_error_bound(Index query) const;

  // Whether the float32 `score` occurs exactly for the sparse rows that share no column with the
  // query. All those rows tie in float64 too.
  bool is_disjoint_score(float score) const;

  const SourceRows &fitted, &queries;

 private:
  struct Slot {
    Index column = -1, index = 0;  // an empty slot's index is that of the query's implicit zero
  };

  Slot& find_slot(Index column);
  void load_query(Index query_row);
  double compute_sparse_score(Index point_row);

  Index loaded_query_ = -1;
  // For a sparse query, element 0 of query_values_ and residuals_ is its implicit zero.
  std::vector<double> query_values_, point_values_, residuals_;
  std::vector<Slot> column_table_;  // a hash table of a sparse query's columns
  std::vector<size_t> used_slots_;
};

}  // namespace nearfield::neighbors
