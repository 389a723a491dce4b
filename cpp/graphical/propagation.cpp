#include "graphical/propagation.hpp"

namespace nearfield::graphical {
namespace {

constexpr size_t kMaxIterations = 300, kUndampedIterations = 10;
constexpr double kTolerance = 1e-7;

// A product in log space that counts its zeros, so that any factor can be divided out again.
struct LogProduct {
  double log_nonzero_product = 0;
  int zero_count = 0;

  void multiply(double log_factor, int exponent) {
    if (log_factor == kLogZero)
      zero_count += exponent;
    else
      log_nonzero_product += exponent * log_factor;
  }
  double get_log_value() const { return zero_count > 0 ? kLogZero : log_nonzero_product; }
};

}  // namespace

std::vector<Factors> group_factors_by_variable(Cardinalities cardinalities,
                                               const std::vector<Factor>& factors) {
  std::vector<Factors> adjacent_factors(cardinalities.size());
  for (const Factor& factor : factors) {
    for (const Index variable : factor.scope) adjacent_factors[variable].push_back(&factor);
  }
  return adjacent_factors;
}

Beliefs propagate_beliefs(Context& context, Cardinalities cardinalities,
                          const std::vector<Factor>& factors, Reduction reduction) {
  std::vector<std::vector<LogProduct>> products;
  for (const Index cardinality : cardinalities) products.emplace_back(cardinality);
  std::vector<std::vector<Factor>> outgoing_messages(factors.size());  // per factor and variable
  for (size_t factor_index = 0; factor_index < factors.size(); ++factor_index) {
    if (factors[factor_index].scope.empty() && factors[factor_index].log_values[0] == kLogZero)
      return {{}, false, true};
    for (const Index variable : factors[factor_index].scope)
      outgoing_messages[factor_index].push_back(
          {{variable}, std::vector<double>(cardinalities[variable])});
  }
  const auto multiply_belief = [&](const Factor& message, int exponent) {
    for (size_t state = 0; state < message.log_values.size(); ++state)
      products[message.scope[0]][state].multiply(message.log_values[state], exponent);
  };

  double max_change = 1;
  std::vector<Factor> incoming_messages;
  Factors operands;
  for (size_t iteration = 0; iteration < kMaxIterations && max_change > kTolerance; ++iteration) {
    max_change = 0;
    for (size_t step = 0; step < factors.size(); ++step) {
      // Alternate the direction, so that one pass carries information along a whole chain.
      const size_t factor_index = iteration % 2 ? factors.size() - 1 - step : step;
      incoming_messages = outgoing_messages[factor_index];
      for (Factor& message : incoming_messages) {
        multiply_belief(message, -1);
        for (size_t state = 0; state < message.log_values.size(); ++state)
          message.log_values[state] = products[message.scope[0]][state].get_log_value();
      }
      for (size_t target = 0; target < incoming_messages.size(); ++target) {
        operands.assign(1, &factors[factor_index]);
        for (const Factor& message : incoming_messages) {
          if (&message != &incoming_messages[target]) operands.push_back(&message);
        }
        Factor new_message = combine_factors(context, cardinalities, operands,
                                             incoming_messages[target].scope, reduction);
        if (normalize_log_values(new_message.log_values) == kLogZero) return {{}, false, true};
        for (size_t state = 0; state < new_message.log_values.size(); ++state) {
          double &stored_value = outgoing_messages[factor_index][target].log_values[state],
                 &new_value = new_message.log_values[state];
          max_change = std::max(max_change, std::abs(std::exp(new_value) - std::exp(stored_value)));
          stored_value =
              iteration < kUndampedIterations ? new_value : (stored_value + new_value) / 2;
        }
        multiply_belief(outgoing_messages[factor_index][target], 1);
      }
    }
    context.progress.poll();
  }
  Beliefs beliefs{{}, true, max_change <= kTolerance};
  for (const std::vector<LogProduct>& variable_products : products) {
    std::vector<double>& log_values = beliefs.log_values.emplace_back();
    for (const LogProduct& product : variable_products)
      log_values.push_back(product.get_log_value());
    beliefs.is_possible &= normalize_log_values(log_values) > kLogZero;
  }
  return beliefs;
}

bool run_sweep(Cardinalities cardinalities, const std::vector<Factors>& adjacent_factors,
               const Variables& variables, Index* states, Random* random) {
  std::vector<double> log_values;
  bool changed = false;
  for (const Index variable : variables) {
    compute_conditional(cardinalities, adjacent_factors[variable], variable, states, log_values);
    const Index new_state = select_state(log_values, random);
    changed |= std::exchange(states[variable], new_state) != new_state;
  }
  return changed;
}

}  // namespace nearfield::graphical
