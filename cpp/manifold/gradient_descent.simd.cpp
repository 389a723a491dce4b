#include "manifold/gradient_descent.hpp"

#include "base/simd.hpp"

namespace nearfield::manifold {
NEARFIELD_KERNELS_BEGIN

double apply_gradient_step(const CoordinateArrays& coordinates, StepParameters step) {
  const auto [position, gradients, gains, velocities, next_position, coordinate_count] =
      coordinates;
  Floats squared_norm = {};
  for (size_t i = 0; i < coordinate_count; i += kWidth) {
    const Floats gradient =
        keep_first_lanes(load(gradients + i), static_cast<std::int32_t>(coordinate_count - i));
    Floats gain = load(gains + i), velocity = load(velocities + i);
    // Compare sign bits, since the product of two small values could underflow.
    const Ints signs_differ = ((Ints)gradient ^ (Ints)velocity) < 0;
    gain = signs_differ ? gain + 0.2f : max(gain * 0.8f, splat(0.01f));
    velocity = step.momentum * velocity - step.learning_rate * gain * gradient;
    velocity = min(max(velocity, splat(-step.max_step)), splat(step.max_step));
    store(gains + i, gain);
    store(velocities + i, velocity);
    store(next_position + i, load(position + i) + velocity);
    squared_norm += gradient * gradient;
  }
  return sum(squared_norm);
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(apply_gradient_step)
}  // namespace nearfield::manifold
