// Summation in log space.
#pragma once

#include <cmath>

#include "base/array.hpp"
#include "base/dispatch.hpp"

namespace nearfield::graphical {

inline constexpr double kLogZero = -INFINITY;

// Returns log(the sum of exp(get_term(i)) for i in [0, term_count)).
template <class Term>
double log_sum_exp(size_t term_count, const Term& get_term) {
  double max_value = kLogZero, exp_sum = 0;
  for (size_t i = 0; i < term_count; ++i) max_value = std::max(max_value, get_term(i));
  if (max_value == kLogZero) return max_value;
  for (size_t i = 0; i < term_count; ++i) exp_sum += std::exp(get_term(i) - max_value);
  return max_value + std::log(exp_sum);
}

// Writes the log_sum_exp of each of `rows` to `output`.
extern const Kernel<void(MatrixView<const double> rows, double* output)> log_sum_exp_rows;

// Shifts `log_values` so that their exponentials sum to 1, unless all are kLogZero. Returns their
// log_sum_exp before the shift.
inline double normalize_log_values(std::span<double> log_values) {
  const double log_total = log_sum_exp(log_values.size(), [&](size_t i) { return log_values[i]; });
  for (double& log_value : log_values) log_value -= log_total == kLogZero ? 0 : log_total;
  return log_total;
}

}  // namespace nearfield::graphical
