#include "graphical/queries.hpp"

#include <stdexcept>

#include "graphical/elimination.hpp"
#include "graphical/propagation.hpp"

namespace nearfield::graphical {
namespace {

constexpr size_t kBurnInSweeps = 200, kSweepsPerSample = 10, kSamplesPerChain = 256;

// Initializes each row to `evidence`, and calls sample_row(states, random) on it.
template <class Sampler>
Matrix<Index> sample_rows(Context& context, const std::vector<Index>& evidence, size_t sample_count,
                          std::uint64_t seed, const Sampler& sample_row) {
  Matrix<Index> rows(sample_count, evidence.size());
  parallel_for(context, sample_count, compute_grain(16 * evidence.size()), [&](Chunk chunk) {
    for (size_t row = chunk.begin; row < chunk.end; ++row) {
      Random random(seed, row);
      std::ranges::copy(evidence, rows[row]);
      sample_row(rows[row], random);
    }
  });
  return rows;
}

}  // namespace

Query::Query(Context& context, Cardinalities cardinalities, const Factors& factors,
             std::vector<Index> evidence, Variables query_variables, double max_cells)
    : context_(context),
      cardinalities_(cardinalities),
      evidence_(std::move(evidence)),
      query_variables_(std::move(query_variables)),
      max_cells_(max_cells) {
  std::vector<bool> is_included(cardinalities.size());
  for (const Index variable : query_variables_) is_included[variable] = true;
  for (const Factor* factor : factors) {
    factors_.push_back(apply_evidence(cardinalities, *factor, evidence_));
    for (const Index variable : factor->scope) is_included[variable] = true;
  }
  for (size_t variable = 0; variable < cardinalities.size(); ++variable) {
    if (is_included[variable] && evidence_[variable] < 0)
      hidden_variables_.push_back(Index(variable));
  }
}

Variables Query::get_hidden_variables_except(const Variables& excluded) const {
  Variables sorted = excluded, remaining;
  std::sort(sorted.begin(), sorted.end());
  std::set_difference(hidden_variables_.begin(), hidden_variables_.end(), sorted.begin(),
                      sorted.end(), std::back_inserter(remaining));
  return remaining;
}

double Query::compute_log_weight(const Index* states) const {
  double log_weight = 0;
  for (const Factor& factor : factors_) {
    size_t cell = 0;
    for (const Index variable : factor.scope)
      cell = cell * cardinalities_[variable] + states[variable];
    log_weight += factor.log_values[cell];
  }
  return log_weight;
}

auto Query::compute_joint() const -> std::optional<Result<std::vector<double>>> {
  const auto order = find_elimination_order(context_, cardinalities_, factors_,
                                            get_hidden_variables_except(query_variables_), {},
                                            query_variables_, max_cells_);
  if (!order) return {};
  Factor table = Elimination(context_, cardinalities_, factors_, *order, order->size())
                     .get_remaining_factor(query_variables_);
  const double log_weight = normalize_log_values(table.log_values);
  return {{std::move(table.log_values), log_weight}};
}

auto Query::compute_marginals(bool exact) const -> std::optional<Result<Tables>> {
  if (!exact) {
    Beliefs beliefs = propagate_beliefs(context_, cardinalities_, factors_, Reduction::sum);
    return {{std::move(beliefs.log_values), beliefs.is_possible ? 0 : kLogZero, beliefs.converged}};
  }
  const auto order = find_elimination_order(context_, cardinalities_, factors_, hidden_variables_,
                                            {}, {}, max_cells_ / 2);
  if (!order) return {};
  const Elimination elimination(context_, cardinalities_, factors_, *order, order->size());
  Tables tables(cardinalities_.size());
  for (Factor& marginal : elimination.compute_marginals())
    normalize_log_values(tables[marginal.scope[0]] = std::move(marginal.log_values));
  return {{std::move(tables), elimination.get_remaining_factor({}).log_values[0]}};
}

auto Query::find_most_probable(bool exact) const -> std::optional<Result<std::vector<Index>>> {
  std::vector<Index> states = evidence_;
  if (exact) {
    const Variables summed_variables = get_hidden_variables_except(query_variables_);
    const auto order = find_elimination_order(context_, cardinalities_, factors_, summed_variables,
                                              query_variables_, {}, max_cells_);
    if (!order) return {};
    const Elimination elimination(context_, cardinalities_, factors_, *order,
                                  summed_variables.size());
    elimination.assign_states(summed_variables.size(), states.data(), nullptr);
    return {{states, elimination.get_remaining_factor({}).log_values[0]}};
  }
  Beliefs beliefs = propagate_beliefs(context_, cardinalities_, factors_, Reduction::max);
  if (!beliefs.is_possible) return {{states, kLogZero}};
  for (const Index variable : hidden_variables_)
    states[variable] = select_state(beliefs.log_values[variable], nullptr);
  // Tied beliefs can yield an inconsistent assignment. Repair it by iterated conditional modes,
  // with Gibbs sweeps while its probability is zero.
  const std::vector<Factors> adjacent_factors = group_factors_by_variable(cardinalities_, factors_);
  Random random(0);
  for (size_t iteration = 0; iteration < kBurnInSweeps; ++iteration) {
    context_.progress.poll();
    if (compute_log_weight(states.data()) == kLogZero)
      run_sweep(cardinalities_, adjacent_factors, hidden_variables_, states.data(), &random);
    else if (!run_sweep(cardinalities_, adjacent_factors, hidden_variables_, states.data(),
                        nullptr))
      break;
  }
  if (compute_log_weight(states.data()) == kLogZero) {
    throw std::invalid_argument(
        "found no assignment with positive probability; evidence may be impossible");
  }
  return {{states, 0, beliefs.converged}};
}

auto Query::sample_states(bool exact, size_t sample_count, std::uint64_t seed) const
    -> std::optional<Result<Matrix<Index>>> {
  if (exact) {
    const auto order = find_elimination_order(context_, cardinalities_, factors_, hidden_variables_,
                                              {}, {}, max_cells_);
    if (!order) return {};
    const Elimination elimination(context_, cardinalities_, factors_, *order, order->size());
    const auto sample_row = [&](Index* states, Random& random) {
      elimination.assign_states(0, states, &random);
    };
    return {{sample_rows(context_, evidence_, sample_count, seed, sample_row),
             elimination.get_remaining_factor({}).log_values[0]}};
  }
  const auto initial = *find_most_probable(false);
  if (initial.log_weight == kLogZero) return {{{}, kLogZero}};
  const std::vector<Factors> adjacent_factors = group_factors_by_variable(cardinalities_, factors_);
  Matrix<Index> rows(sample_count, cardinalities_.size());
  parallel_for(context_, sample_count, kSamplesPerChain, [&](Chunk chunk) {
    Random random(seed, chunk.index);
    std::vector<Index> states = initial.value;
    for (size_t row = chunk.begin; row < chunk.end; ++row) {
      for (size_t remaining_sweeps = row == chunk.begin ? kBurnInSweeps : kSweepsPerSample;
           remaining_sweeps > 0; --remaining_sweeps) {
        run_sweep(cardinalities_, adjacent_factors, hidden_variables_, states.data(), &random);
        context_.checkpoint(chunk.worker);
      }
      std::ranges::copy(states, rows[row]);
    }
  });
  return {{std::move(rows), 0}};
}

Matrix<Index> sample_forward(Context& context, Cardinalities cardinalities,
                             const std::vector<Factor>& factors, const Variables& order,
                             size_t sample_count, std::uint64_t seed) {
  std::vector<Factors> conditional_tables;
  for (const Factor& factor : factors) conditional_tables.push_back({&factor});
  return sample_rows(context, std::vector<Index>(cardinalities.size()), sample_count, seed,
                     [&](Index* states, Random& random) {
                       run_sweep(cardinalities, conditional_tables, order, states, &random);
                     });
}

}  // namespace nearfield::graphical
