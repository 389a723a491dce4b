#include "optimize/vectors.hpp"

#include "base/simd.hpp"

namespace nearfield::optimize {
NEARFIELD_KERNELS_BEGIN

double add_and_dot(std::span<double> vector, double factor, const float* addend,
                   const float* next) {
  Doubles sums[4] = {};
  size_t i = 0;
  for (; i + 4 * kDoubles <= vector.size();) {
    for (size_t v = 0; v < 4; ++v, i += kDoubles) {
      const Doubles values = load<Doubles>(&vector[i]) + factor * load_widened(addend + i);
      store(&vector[i], values);
      sums[v] += values * load_widened(next + i);
    }
  }
  double total = sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
  for (; i < vector.size(); ++i) total += (vector[i] += factor * addend[i]) * next[i];
  return total;
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(add_and_dot)
}  // namespace nearfield::optimize
