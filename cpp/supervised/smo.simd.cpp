#include "supervised/smo.hpp"

#include <cmath>

#include "base/simd.hpp"

namespace nearfield::supervised {
NEARFIELD_KERNELS_BEGIN
namespace {

constexpr double kMinCurvature = 1e-12;  // replaces a non-positive curvature

// Tracks the maximum of a sequence of vectors, and the index of its first occurrence.
class ArgMax {
 public:
  ArgMax() : values_(splat(double(-INFINITY))), indices_{} {}

  void update(Doubles values, size_t first_index) {
    indices_ = values > values_ ? splat(double(first_index)) : indices_;
    values_ = max(values, values_);
  }

  std::pair<double, size_t> get_result() const {
    std::pair<double, size_t> best{values_[0], size_t(indices_[0])};
    for (size_t lane = 1; lane < kDoubles; ++lane) {
      const size_t index = size_t(indices_[lane]) + lane;
      if (values_[lane] > best.first || (values_[lane] == best.first && index < best.second)) {
        best = {values_[lane], index};
      }
    }
    return best;
  }

 private:
  Doubles values_, indices_;
};

}  // namespace

size_t run_smo(const SmoProblem& problem, double tolerance, size_t max_steps) {
  const auto [kernel, diagonal, lower, upper, duals, gradients] = problem;
  const size_t padded_size = kernel.columns;
  // Adding a mask to the gradient excludes the duals that are at the corresponding bound.
  Array<double> increase_mask(padded_size), decrease_mask(padded_size);
  for (size_t i = 0; i < padded_size; ++i) {
    increase_mask[i] = duals[i] < upper[i] ? 0 : -INFINITY;
    decrease_mask[i] = duals[i] > lower[i] ? 0 : INFINITY;
  }
  size_t up_index = 0, down_index = 0;
  double step_size = 0;
  for (size_t step_count = 0;; ++step_count) {
    ArgMax first_choice;  // fused with the gradient update of the previous step
    for (size_t i = 0; i < padded_size; i += kDoubles) {
      const Doubles change =
          load<Doubles>(kernel[up_index] + i) - load<Doubles>(kernel[down_index] + i);
      const Doubles gradient = load<Doubles>(gradients + i) - step_size * change;
      store(gradients + i, gradient);
      first_choice.update(gradient + load<Doubles>(&increase_mask[i]), i);
    }
    const auto [max_gradient, max_index] = first_choice.get_result();
    if (step_count == max_steps || max_gradient == -INFINITY) return step_count;

    up_index = max_index;
    ArgMax second_choice;
    Doubles max_violation{};
    for (size_t i = 0; i < padded_size; i += kDoubles) {
      const Doubles violation =
          max(max_gradient - load<Doubles>(gradients + i) - load<Doubles>(&decrease_mask[i]),
              Doubles{});
      const Doubles curvature = diagonal[up_index] + load<Doubles>(diagonal + i) -
                                2.0 * load<Doubles>(kernel[up_index] + i);
      second_choice.update(violation * violation / max(curvature, splat(kMinCurvature)), i);
      max_violation = max(max_violation, violation);
    }
    if (sum(max_violation > tolerance ? splat(1.0) : Doubles{}) == 0) return step_count;
    down_index = second_choice.get_result().second;
    if (down_index >= kernel.rows) return step_count;

    const double curvature =
        std::max(diagonal[up_index] + diagonal[down_index] - 2 * kernel[up_index][down_index],
                 kMinCurvature);
    const double max_increase = upper[up_index] - duals[up_index],
                 max_decrease = duals[down_index] - lower[down_index];
    step_size =
        std::min({(max_gradient - gradients[down_index]) / curvature, max_increase, max_decrease});
    const double increased_dual =
        step_size == max_increase ? upper[up_index] : duals[up_index] + step_size;
    const double decreased_dual =
        step_size == max_decrease ? lower[down_index] : duals[down_index] - step_size;
    if (!(step_size > 0) ||
        (increased_dual == duals[up_index] && decreased_dual == duals[down_index]))
      return step_count;
    duals[up_index] = increased_dual;
    duals[down_index] = decreased_dual;
    for (const size_t i : {up_index, down_index}) {
      increase_mask[i] = duals[i] < upper[i] ? 0 : -INFINITY;
      decrease_mask[i] = duals[i] > lower[i] ? 0 : INFINITY;
    }
  }
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(run_smo)
}  // namespace nearfield::supervised
