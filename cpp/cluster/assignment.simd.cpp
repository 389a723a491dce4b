#include "cluster/assignment.hpp"

#include <limits>

#include "base/simd.hpp"

namespace nearfield::cluster {
NEARFIELD_KERNELS_BEGIN

// Each SIMD lane processes one row, which avoids horizontal reductions.
void find_two_smallest(MatrixView<double> scores, size_t lane_count, TwoSmallest* out) {
  constexpr size_t kVectorWidth = kBytes / sizeof(double);
  for (size_t first_row = 0; first_row < scores.rows; first_row += kVectorWidth) {
    const double* rows[kVectorWidth];
    for (size_t i = 0; i < kVectorWidth; ++i)
      rows[i] = scores[std::min(first_row + i, scores.rows - 1)];
    Doubles first = std::numeric_limits<double>::infinity() - Doubles{}, second = first, argmin{};
    for (size_t lane = 0; lane < lane_count; ++lane) {
      Doubles values;
      for (size_t i = 0; i < kVectorWidth; ++i) values[i] = rows[i][lane];
      argmin = values < first ? double(int(lane)) - Doubles{} : argmin;
      second = min(second, max(first, values));
      first = min(first, values);
    }
    for (size_t i = 0; i < std::min(kVectorWidth, scores.rows - first_row); ++i) {
      out[first_row + i] = {first[i], second[i], size_t(int(argmin[i]))};
    }
  }
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(find_two_smallest)
}  // namespace nearfield::cluster
