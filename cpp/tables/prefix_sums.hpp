// The weight, mean and squared error of any range of sorted values, in constant time.
#pragma once

#include <cmath>

#include "base/array.hpp"

namespace nearfield::tables {

// A number with 32 significant digits, as the sum of two doubles (Dekker 1971). A squared error is
// a difference of large sums, which in double precision cancels catastrophically for a tight
// cluster far from the others.
struct DoubleDouble {
  double high = 0, low = 0;

  static DoubleDouble add_exactly(double a, double b) {
    const double total = a + b, rounded_b = total - a;
    return {total, (a - (total - rounded_b)) + (b - rounded_b)};
  }

  DoubleDouble operator+(DoubleDouble other) const {
    const DoubleDouble high_sum = add_exactly(high, other.high);
    return add_exactly(high_sum.high, high_sum.low + (low + other.low));
  }
  DoubleDouble operator-(DoubleDouble other) const {
    return *this + DoubleDouble{-other.high, -other.low};
  }

  // Both products are explicit, so that the compiler cannot fuse the first into a later sum.
  DoubleDouble operator*(DoubleDouble other) const {
    const double product = std::fma(high, other.high, 0.0);
    return {product, std::fma(high, other.high, -product) + (high * other.low + low * other.high)};
  }

  // Returns the difference in double precision.
  double subtract_to_double(DoubleDouble other) const {
    return (high - other.high) + (low - other.low);
  }
};

// The sums over the values before a cut, up to an additive constant.
struct PrefixSum {
  DoubleDouble weight, sum, square_sum;
};

struct RangeStatistics {
  double weight, mean;

  RangeStatistics(const PrefixSum& begin, const PrefixSum& end)
      : weight(end.weight.subtract_to_double(begin.weight)),
        mean(end.sum.subtract_to_double(begin.sum) / weight) {}
};

inline double compute_squared_error(const PrefixSum& begin, const PrefixSum& end) {
  const DoubleDouble weight = end.weight - begin.weight, sum = end.sum - begin.sum;
  const double scaled_error =
      ((end.square_sum - begin.square_sum) * weight).subtract_to_double(sum * sum);
  return std::max(0.0, scaled_error / weight.high);
}

// Returns one entry per cut, from 0 to values.size(). Accumulation runs outward from the middle
// value, so that an outlier does not reduce the precision of sums over the other values.
inline Array<PrefixSum> build_prefix_sums(std::span<const double> values,
                                          std::span<const double> weights) {
  const size_t middle = values.size() / 2;
  const auto accumulate = [&](const PrefixSum& previous, size_t i, double sign) {
    const DoubleDouble weight{sign * weights[i]},
        value = DoubleDouble::add_exactly(values[i], -values[middle]);
    const DoubleDouble moment = weight * value;
    return PrefixSum{previous.weight + weight, previous.sum + moment,
                     previous.square_sum + moment * value};
  };
  Array<PrefixSum> prefixes(values.size() + 1);
  prefixes[middle] = {};
  for (size_t i = middle; i < values.size(); ++i) prefixes[i + 1] = accumulate(prefixes[i], i, 1);
  for (size_t i = middle; i-- > 0;) prefixes[i] = accumulate(prefixes[i + 1], i, -1);
  return prefixes;
}

}  // namespace nearfield::tables
