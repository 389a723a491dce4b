// Minimizers of high-dimensional, non-negative convex functions, such as sums of losses.
#pragma once

#include <functional>

#include "base/parallel.hpp"

namespace nearfield::optimize {

using Vector = std::span<double>;
using ConstVector = std::span<const double>;

class Objective {
 public:
  virtual ~Objective() = default;

  // Returns the objective value at `point` and writes its gradient.
  virtual double evaluate(ConstVector point, Vector gradient) = 0;

  // Multiplies the vector in place by an approximate inverse Hessian, up to any scale factor.
  virtual void precondition(Vector) {}
};

class TwiceDifferentiableObjective : public Objective {
 public:
  // out = H * direction, for the Hessian at the point that was last evaluated.
  virtual void multiply_hessian(ConstVector direction, Vector out) = 0;
};

struct StoppingCriteria {
  size_t max_iterations;
  double tolerance;  // the remaining decrease at convergence, relative to the objective value

  // Returns the convergence threshold on the decrease. The lower bound from `initial_value` handles
  // objectives whose minimum is zero.
  double compute_min_decrease(double value, double initial_value) const {
    return std::max(tolerance, 1e-15) * std::max(value, 1e-8 * initial_value);
  }
};

struct Minimum {
  double value;
  size_t iterations;
  bool converged;
};

// L-BFGS (Liu and Nocedal 1989), which updates `point` in place. If `l1` has a weight for each
// coordinate, runs OWL-QN (Andrew and Gao 2007) on the objective plus l1 . |point|, without
// preconditioning.
Minimum minimize_lbfgs(Context& context, Objective& objective, Vector point,
                       const StoppingCriteria& stopping, ConstVector l1 = {});

// Truncated Newton method: conjugate gradients solve for each step. Updates `point` in place.
Minimum minimize_newton(Context& context, TwiceDifferentiableObjective& objective, Vector point,
                        const StoppingCriteria& stopping);

// Backtracking line search with the Armijo condition. try_step(step_size) evaluates the trial point
// and returns its value and the change that the gradient predicts. Returns false if no step size
// satisfies the condition.
struct TrialStep {
  double value, predicted_change;
};
bool search_line(double value, double step_size, const std::function<TrialStep(double)>& try_step);

}  // namespace nearfield::optimize
