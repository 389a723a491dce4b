// Transposition of a matrix in compressed sparse row (CSR) format.
#pragma once

#include <numeric>

#include "base/array.hpp"

namespace nearfield::structures {

template <class T>
struct CscMatrix {
  Array<Offset> offsets;
  Array<Index> indices;
  Array<T> values;
};

// Column j of the result lists, in ascending order, each i for which row row_indices[i] of `matrix`
// has an entry in column j. `Rows` and `Result` must have the fields offsets, indices and values.
template <class Result, class Rows>
Result transpose_rows(const Rows& matrix, std::span<const Index> row_indices, size_t column_count) {
  Array<Offset> offsets(column_count + 1, 0);
  for (const Index row : row_indices) {
    for (Offset offset = matrix.offsets[row]; offset < matrix.offsets[row + 1]; ++offset) {
      ++offsets[matrix.indices[offset]];
    }
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  const auto entry_count = size_t(offsets[column_count]);
  Result result{std::move(offsets), Array<Index>(entry_count),
                decltype(Result::values)(entry_count)};
  for (size_t i = row_indices.size(); i-- > 0;) {
    for (Offset offset = matrix.offsets[row_indices[i]];
         offset < matrix.offsets[row_indices[i] + 1]; ++offset) {
      const Offset output_offset = --result.offsets[matrix.indices[offset]];
      result.indices[output_offset] = Index(i);
      result.values[output_offset] = matrix.values[offset];
    }
  }
  return result;
}

}  // namespace nearfield::structures
