#include "graphical/logsumexp.hpp"

#include "base/simd_math.hpp"

namespace nearfield::graphical {
NEARFIELD_KERNELS_BEGIN

void log_sum_exp_rows(MatrixView<const double> rows, double* output) {
  for (size_t first_row = 0; first_row < rows.rows; first_row += kDoubles) {  // one row per lane
    const double* lane_rows[kDoubles];
    for (size_t i = 0; i < kDoubles; ++i)
      lane_rows[i] = rows[std::min(first_row + i, rows.rows - 1)];
    const auto load_column = [&](size_t j) {
      Doubles lanes;
      for (size_t i = 0; i < kDoubles; ++i) lanes[i] = lane_rows[i][j];
      return lanes;
    };
    Doubles max_value = load_column(0), exp_sum{};
    for (size_t j = 1; j < rows.columns; ++j) max_value = max(max_value, load_column(j));
    const Doubles shift = max_value == kLogZero ? Doubles{} : max_value;
    for (size_t j = 0; j < rows.columns; ++j) exp_sum += exp_negative(load_column(j) - shift);
    const Doubles log_sums = max_value + log(max(exp_sum, splat(1.0)));
    for (size_t i = 0; i < std::min(kDoubles, rows.rows - first_row); ++i)
      output[first_row + i] = log_sums[i];
  }
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(log_sum_exp_rows)
}  // namespace nearfield::graphical
