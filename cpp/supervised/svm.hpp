// Kernel support vector machines, one for each pair of classes.
#pragma once

#include "supervised/kernels.hpp"

namespace nearfield::supervised {

struct SvmOptions {
  double tolerance;
  size_t max_steps;             // SMO steps per pair of classes
  size_t max_working_set_size;  // in rows; the working set's full kernel matrix is stored
};

// Pairs are in the order (0, 1), (0, 2), ..., and the first class of each pair is positive.
struct PairwiseSvms {
  Matrix<double> duals;  // libsvm's layout: [other class, skipping the row's class][row]
  Array<double> intercepts;
  Array<Offset> step_counts;
  Array<bool> converged;
};

// costs[row] is the upper bound of the row's multiplier. Throws invalid_argument if the kernel
// overflows.
PairwiseSvms train_svms(Context& context, const KernelRows& rows, const Index* labels,
                        size_t class_count, const double* costs, const SvmOptions& options);

// Returns the decision value of each row for each pair. `support` is sorted by class, with
// support_counts[c] vectors of class c, and `duals` has one column per support vector.
Matrix<double> compute_pair_decisions(Context& context, const KernelRows& rows,
                                      const KernelRows& support,
                                      std::span<const Index> support_counts,
                                      MatrixView<const double> duals,
                                      std::span<const double> intercepts);

}  // namespace nearfield::supervised
