// Finds the fitted row whose values equal those of a query row, regardless of the metric.
#pragma once

#include "neighbors/points.hpp"

namespace nearfield::neighbors {

// Rows are compared by 64-bit fingerprints of their values.
class RowLookup {
 public:
  RowLookup(Context& context, const Input& fitted);

  // Returns, for each row of `input`, the first equal fitted row, or -1.
  Array<Index> find(Context& context, const Input& input) const;

 private:
  size_t find_slot(std::uint64_t fingerprint) const;

  Array<std::uint64_t> fingerprints_;
  Array<Index> slots_;  // open addressing, at most half full
};

}  // namespace nearfield::neighbors
