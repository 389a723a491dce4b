#include "supervised/kernels.hpp"

#include "base/simd_math.hpp"

namespace nearfield::supervised {
NEARFIELD_KERNELS_BEGIN
namespace {

inline Doubles compute_power(Doubles base, int degree) {
  Doubles result = splat(1.0);
  for (; degree > 0; degree /= 2, base *= base) {
    if (degree % 2) result *= base;
  }
  return result;
}

inline Doubles evaluate_matern(const KernelFunction& function, Doubles s) {
  const Doubles r = sqrt(min(s, splat(1e6))), decay = exp_negative(-r);
  if (function.kind == KernelKind::matern12) {
    return !function.is_derivative ? decay : r > 0.0 ? decay / (2.0 * r) : splat(0.0);
  }
  if (function.kind == KernelKind::matern32)
    return decay * (function.is_derivative ? splat(0.5) : 1.0 + r);
  return decay * (function.is_derivative ? (1.0 + r) / 6.0 : 1.0 + r + r * r / 3.0);
}

}  // namespace

void apply_kernel(const KernelFunction& function, const linalg::Block& block, double* out) {
  if (const auto* float32_block = std::get_if<0>(&block)) {
    const size_t value_count = float32_block->rows * float32_block->columns;
    float* const s = float32_block->data;
    for (size_t i = 0; i < value_count; i += kWidth) store(s + i, exp_negative(-load(s + i)));
    for (size_t i = 0; i < value_count; i += kDoubles) store(out + i, load_widened(s + i));
    return;
  }
  const MatrixView<double> float64_block = std::get<1>(block);
  const KernelFunction local_function = function;
  for (size_t i = 0; i < float64_block.rows * float64_block.columns; i += kDoubles) {
    const Doubles s = load<Doubles>(float64_block.data + i);
    store(out + i, local_function.kind == KernelKind::rbf ? exp_negative(-s)
                   : local_function.kind == KernelKind::polynomial
                       ? compute_power(s + local_function.coef0, local_function.degree)
                       : evaluate_matern(local_function, s));
  }
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(apply_kernel)
}  // namespace nearfield::supervised
