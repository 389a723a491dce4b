// Exact and approximate inference queries on a set of factors.
#pragma once

#include <optional>

#include "graphical/factor.hpp"

namespace nearfield::graphical {

// A set of factors conditioned on evidence. Exact inference returns nullopt if its tables could
// exceed `max_cells`. Each result has a `log_weight`, which is minus infinity if the evidence is
// impossible.
class Query {
 public:
  // `evidence` has a state, or -1, for each variable. The query includes only `query_variables` and
  // the variables of `factors`.
  Query(Context& context, Cardinalities cardinalities, const Factors& factors,
        std::vector<Index> evidence, Variables query_variables, double max_cells);

  template <class Value>
  struct Result {
    Value value;
    double log_weight;  // after exact summation, the log partition function given the evidence
    bool converged = true;
  };
  using Tables = std::vector<std::vector<double>>;

  // Returns the joint log-probabilities of the query variables, which must not be observed.
  std::optional<Result<std::vector<double>>> compute_joint() const;

  // Returns each variable's marginal log-probabilities. An observed or excluded variable has none.
  std::optional<Result<Tables>> compute_marginals(bool exact) const;

  // Returns an assignment that maximizes the joint probability of the query variables. Approximate
  // inference maximizes over the other hidden variables too.
  std::optional<Result<std::vector<Index>>> find_most_probable(bool exact) const;

  // Returns one row of states per sample: independent samples if `exact`, otherwise Gibbs samples.
  std::optional<Result<Matrix<Index>>> sample_states(bool exact, size_t sample_count,
                                                     std::uint64_t seed) const;

 private:
  Variables get_hidden_variables_except(const Variables& excluded) const;
  double compute_log_weight(const Index* states) const;

  Context& context_;
  Cardinalities cardinalities_;
  std::vector<Factor> factors_;
  std::vector<Index> evidence_;
  Variables query_variables_, hidden_variables_;
  double max_cells_;
};

// Samples a Bayesian network in which factor v is the conditional table of variable v. `order` must
// list parents before their children.
Matrix<Index> sample_forward(Context& context, Cardinalities cardinalities,
                             const std::vector<Factor>& factors, const Variables& order,
                             size_t sample_count, std::uint64_t seed);

}  // namespace nearfield::graphical
