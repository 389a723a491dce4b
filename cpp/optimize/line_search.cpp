#include <cmath>

#include "optimize/minimize.hpp"

namespace nearfield::optimize {

bool search_line(double value, double step_size, const std::function<TrialStep(double)>& try_step) {
  for (int trial = 0; trial < 60; ++trial) {
    const auto [trial_value, predicted_change] = try_step(step_size);
    if (trial_value < value && trial_value <= value + 1e-4 * predicted_change) return true;
    if (!(-predicted_change > 1e-16 * value)) return false;  // the decrease is below rounding error
    // Move to the minimum of the interpolating quadratic, with the factor clamped to [0.1, 0.5].
    const double shrink_factor = -predicted_change / (2 * (trial_value - value - predicted_change));
    step_size *= std::isfinite(shrink_factor) ? std::clamp(shrink_factor, 0.1, 0.5) : 0.1;
  }
  return false;
}

}  // namespace nearfield::optimize
