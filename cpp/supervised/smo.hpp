// Sequential minimal optimization with second-order working set selection (Fan, Chen and Lin 2005).
#pragma once

#include "base/array.hpp"
#include "base/dispatch.hpp"

namespace nearfield::supervised {

// Maximizes signs . duals - duals' K duals / 2, with the sum of the duals fixed. A dual is the sign
// of a row times its Lagrange multiplier. Each array has kernel.columns items, a multiple of
// kLanes.
struct SmoProblem {
  MatrixView<const double> kernel;
  const double *diagonal, *lower, *upper;
  double *duals, *gradients;
};

// Iterates until no dual that can increase has a gradient more than `tolerance` above that of a
// dual that can decrease, until rounding prevents a step, or for `max_steps`. Returns the number of
// steps.
extern const Kernel<size_t(const SmoProblem& problem, double tolerance, size_t max_steps)> run_smo;

}  // namespace nearfield::supervised
