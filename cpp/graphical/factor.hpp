// Factors over discrete variables, stored as logarithms so that products do not underflow.
#pragma once

#include <vector>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "graphical/logsumexp.hpp"

namespace nearfield::graphical {

using Variables = std::vector<Index>;
using Cardinalities = std::span<const Index>;  // each variable's number of states

struct Factor {
  Variables scope;                 // distinct; the last varies fastest
  std::vector<double> log_values;  // one value if `scope` is empty
};
using Factors = std::vector<const Factor*>;

enum class Reduction { sum, max };

// Returns the product of `factors` with the scope `output_variables`, in that order. All other
// variables are eliminated by `reduction`.
Factor combine_factors(Context& context, Cardinalities cardinalities, const Factors& factors,
                       const Variables& output_variables, Reduction reduction);

// Returns the slice of `factor` that fixes each variable whose entry in `states` is not -1.
Factor apply_evidence(Cardinalities cardinalities, const Factor& factor,
                      std::span<const Index> states);

// Sets `log_values` to the product of `factors` for each state of `variable`, with the other
// variables fixed to `states`.
void compute_conditional(Cardinalities cardinalities, const Factors& factors, Index variable,
                         const Index* states, std::vector<double>& log_values);

// Samples a state, overwriting `log_values`, or returns the first argmax if `random` is null. The
// result is arbitrary if all values are kLogZero.
Index select_state(std::span<double> log_values, Random* random);

}  // namespace nearfield::graphical
