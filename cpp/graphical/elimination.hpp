// Exact inference by bucket elimination (Dechter 1999).
#pragma once

#include <optional>

#include "graphical/factor.hpp"

namespace nearfield::graphical {

// Returns a greedy min-fill order that eliminates `first_group` and then `second_group`. Returns
// nullopt if the tables that are allocated simultaneously, including one over `output_variables`,
// could exceed `max_cells`.
std::optional<Variables> find_elimination_order(Context& context, Cardinalities cardinalities,
                                                const std::vector<Factor>& factors,
                                                const Variables& first_group,
                                                const Variables& second_group,
                                                const Variables& output_variables,
                                                double max_cells);

class Elimination {
 public:
  // Sums out the first `summed_count` variables of `order`, and maximizes over the others in it.
  // `factors` must outlive this object.
  Elimination(Context& context, Cardinalities cardinalities, const std::vector<Factor>& factors,
              Variables order, size_t summed_count);

  // Returns the product of the remaining factors, whose scopes must lie within `output_variables`.
  Factor get_remaining_factor(const Variables& output_variables) const;

  // Returns each variable's unnormalized marginal, in elimination order. Requires that all
  // variables were summed out.
  std::vector<Factor> compute_marginals() const;

  // Sets `states` for the variables from `first_position` of the order onward: by sampling, or by
  // maximizing if `random` is null.
  void assign_states(size_t first_position, Index* states, Random* random) const;

 private:
  Context& context_;
  Cardinalities cardinalities_;
  Variables order_;
  std::vector<Factors> buckets_;  // one per position in order_, then the remaining factors
  std::vector<Factor> messages_;  // each bucket's forward message
  std::vector<size_t> parents_;   // the bucket that receives each message
};

}  // namespace nearfield::graphical
