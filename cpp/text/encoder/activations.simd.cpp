#include "text/encoder/activations.hpp"

#include <cmath>

#include "base/simd.hpp"

namespace nearfield::text {
NEARFIELD_KERNELS_BEGIN

void add_and_normalize(const LayerNorm& norm, float* residual, float* update) {
  const size_t size = norm.feature_count;
  Floats totals{}, squares{};
  for (size_t j = 0; j < size; j += kWidth) {
    const Floats values = load(residual + j) + load(update + j);
    store(update + j, values);
    totals += values;
  }
  const float mean = sum(totals) / size;
  for (size_t j = 0; j < size; j += kWidth) {
    const Floats deviations = keep_first_lanes(load(update + j) - mean, std::int32_t(size - j));
    squares += deviations * deviations;
  }
  const float inverse_std = 1 / std::sqrt(sum(squares) / size + norm.epsilon);
  const float *const gains = norm.gains.data(), *const biases = norm.biases.data();
  for (size_t j = 0; j < size; j += kWidth) {
    const Floats values =
        (load(update + j) - mean) * inverse_std * load(gains + j) + load(biases + j);
    store(residual + j, values);
    store(update + j, values);
  }
}

// GELU(x) = max(x, 0) - t * Phi(-t) for t = |x|. The coefficients are the minimax fit of Phi(-t),
// weighted by t, on [0, 4], with a root at 4.
void apply_gelu(std::span<float> values) {
  for (size_t j = 0; j < values.size(); j += kWidth) {
    const Floats x = load(values.data() + j), t = min(abs(x), splat(4.0f));
    Floats tail = splat(-0.000637488989f);
    for (const float coefficient : {0.00985085727f, -0.0572020293f, 0.139046072f, -0.0416160007f,
                                    -0.391533462f, 0.500637844f}) {
      tail = tail * t + coefficient;
    }
    store(values.data() + j, max(x, Floats{}) - t * tail);
  }
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(add_and_normalize)
NEARFIELD_EXPORT(apply_gelu)
}  // namespace nearfield::text
