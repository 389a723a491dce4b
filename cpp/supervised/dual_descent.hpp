// The linear SVM by coordinate descent on its dual, with shrinking (Hsieh et al. 2008).
#pragma once

#include "supervised/objective.hpp"

namespace nearfield::supervised {

struct DualDescentOptions {
  bool is_squared_hinge;  // false selects the hinge loss
  double tolerance;       // stop when the range of the projected gradient is at most this
  size_t max_epochs;
  std::uint64_t seed;
};

// Minimizes |model|^2 / 2 plus the weighted hinge losses, for `positive_class` versus the rest.
// `design` must have one output, and `model` must be zero on entry.
optimize::Minimum run_dual_descent(Context& context, const DesignMatrix& design,
                                   TrainingTargets training, const double* rest_weights,
                                   double positive_class, Vector model,
                                   const DualDescentOptions& options);

}  // namespace nearfield::supervised
