// Approximate inference, for models whose exact tables exceed the memory limit.
#pragma once

#include "graphical/factor.hpp"

namespace nearfield::graphical {

// Returns, for each variable, the factors whose scope contains it.
std::vector<Factors> group_factors_by_variable(Cardinalities cardinalities,
                                               const std::vector<Factor>& factors);

struct Beliefs {
  std::vector<std::vector<double>> log_values;  // normalized, one vector per variable
  bool is_possible, converged;
};

// Runs damped loopy belief propagation, which is exact on a tree. If `is_possible` is false, no
// assignment has positive probability; the converse does not hold.
Beliefs propagate_beliefs(Context& context, Cardinalities cardinalities,
                          const std::vector<Factor>& factors, Reduction reduction);

// Updates each of `variables` conditional on all others: a Gibbs sweep, or a sweep of iterated
// conditional modes if `random` is null. Returns whether any state changed.
bool run_sweep(Cardinalities cardinalities, const std::vector<Factors>& adjacent_factors,
               const Variables& variables, Index* states, Random* random);

}  // namespace nearfield::graphical
