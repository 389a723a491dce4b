#include "manifold/perplexity.hpp"

#include <cmath>

#include "base/simd_math.hpp"

namespace nearfield::manifold {
NEARFIELD_KERNELS_BEGIN
namespace {

// Subtracts the minimum from the squared distances, which leaves the affinities unchanged but
// avoids cancellation between large, nearly equal distances. The result is scaled so that the
// calibrated precision is near 1.
void compute_shifted_squares(std::span<const float> distances, double perplexity,
                             float* shifted_squares) {
  // Non-negative floats have the order of their bit patterns, and integer min and max vectorize.
  std::int32_t min_bits = 0x7f800000, max_bits = 0;
  for (const float distance : distances) {
    min_bits = std::min(min_bits, load<std::int32_t>(&distance) & 0x7fffffff);
    max_bits = std::max(max_bits, load<std::int32_t>(&distance));
  }
  const double min_distance = load<float>(&min_bits);
  const auto shift_square = [=](double distance) {
    return (distance - min_distance) * (distance + min_distance);
  };
  double reference_square =
      shift_square(distances[std::min<size_t>(perplexity, distances.size() - 1)]);
  if (reference_square == 0) reference_square = shift_square(load<float>(&max_bits));
  const double scale = reference_square > 0 ? 4 / reference_square : 0;
  for (size_t j = 0; j < distances.size(); ++j) {
    const double scaled = shift_square(distances[j]) * scale;
    shifted_squares[j] = static_cast<float>(scaled < 1e15 ? scaled : 1e15);
  }
}

struct Moments {
  float total, mean, variance;  // of energy = precision * shifted square, weighted by e^-energy
};

Moments compute_moments(const float* shifted_squares, size_t neighbor_count, float precision) {
  Floats total = {}, first_moment = {}, second_moment = {};
  for (size_t j = 0; j < neighbor_count; j += kWidth) {
    const Floats energy = min(load(shifted_squares + j) * precision, splat(60.0f));
    const Floats weight =
        keep_first_lanes(exp_negative(-energy), static_cast<std::int32_t>(neighbor_count - j));
    total += weight;
    first_moment += weight * energy;
    second_moment += weight * energy * energy;
  }
  const float mass = sum(total), mean = sum(first_moment) / mass;
  return {mass, mean, sum(second_moment) / mass - mean * mean};
}

}  // namespace

void calibrate_row(std::span<const float> distances, double perplexity, float* scratch,
                   float* affinities) {
  const size_t neighbor_count = distances.size();
  compute_shifted_squares(distances, perplexity, scratch);

  // Newton's method on the log of the precision, with respect to which the entropy has derivative
  // -variance. A step that leaves the bracket is replaced by bisection.
  const auto target_entropy = static_cast<float>(std::log(perplexity));
  float lower = -45, upper = 45, log_precision = 0, precision = 1;
  Moments moments = compute_moments(scratch, neighbor_count, precision);
  for (int iteration = 0; iteration < 60 && upper - lower > 1e-5f; ++iteration) {
    const float entropy_error = std::log(moments.total) + moments.mean - target_entropy;
    if (std::abs(entropy_error) < 2e-5f) break;
    (entropy_error > 0 ? lower : upper) = log_precision;
    log_precision += entropy_error / std::max(moments.variance, std::abs(entropy_error) / 4);
    if (!(log_precision > lower && log_precision < upper)) log_precision = (lower + upper) / 2;
    precision = std::exp(log_precision);
    moments = compute_moments(scratch, neighbor_count, precision);
  }
  for (size_t j = 0; j < neighbor_count; j += kWidth) {
    const Floats energy = min(load(scratch + j) * precision, splat(60.0f));
    store(scratch + j, exp_negative(-energy) * (1 / moments.total));
  }
  std::copy_n(scratch, neighbor_count, affinities);
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(calibrate_row)
}  // namespace nearfield::manifold
