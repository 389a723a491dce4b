// The part of a dense space that does not depend on how its points are encoded.
#pragma once

#include "linalg/standardized_rows.hpp"
#include "neighbors/space.hpp"

namespace nearfield::neighbors {

class DenseRowSpace : public Space {
 public:
  // `rows` must outlive this object.
  DenseRowSpace(const linalg::StandardizedRows& rows, Norm norm, std::span<const Index> order,
                ScanCosts costs)
      : Space(order, costs), rows_(rows), norm_(norm) {}

  const linalg::StandardizedRows& rows() const { return rows_; }
  Norm norm() const { return norm_; }

  // Returns an upper bound on the score of `point` against the origin.
  virtual float get_length(size_t point) const = 0;

  float min_reliable_score(size_t point) const final;
  double compute_precise_score(const Space& queries, size_t query, size_t point) const final;

 private:
  const linalg::StandardizedRows& rows_;
  Norm norm_;
};

}  // namespace nearfield::neighbors
