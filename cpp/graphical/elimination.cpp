#include "graphical/elimination.hpp"

#include <set>

#include "structures/min_heap.hpp"

namespace nearfield::graphical {
namespace {

struct Cost {
  double fill_in_count = 0, cell_count = 0;
  Index variable = 0;

  bool operator==(const Cost&) const = default;
  bool operator<(const Cost& other) const {
    return std::tie(fill_in_count, cell_count, variable) <
           std::tie(other.fill_in_count, other.cell_count, other.variable);
  }
};

}  // namespace

std::optional<Variables> find_elimination_order(Context& context, Cardinalities cardinalities,
                                                const std::vector<Factor>& factors,
                                                const Variables& first_group,
                                                const Variables& second_group,
                                                const Variables& output_variables,
                                                double max_cells) {
  std::vector<std::set<Index>> neighbors(cardinalities.size());
  const auto connect_clique = [&](const auto& clique) {
    for (const Index a : clique) {
      for (const Index b : clique) {
        if (a != b) neighbors[a].insert(b);
      }
    }
  };
  for (const Factor& factor : factors) connect_clique(factor.scope);
  const auto compute_cost = [&](Index variable) {
    Cost cost{0, double(cardinalities[variable]), variable};
    for (const Index neighbor : neighbors[variable]) {
      if ((cost.cell_count *= cardinalities[neighbor]) > max_cells)
        return Cost{INFINITY, INFINITY, variable};
    }
    for (auto a = neighbors[variable].begin(); a != neighbors[variable].end(); ++a) {
      for (auto b = std::next(a); b != neighbors[variable].end(); ++b)
        cost.fill_in_count += !neighbors[*a].contains(*b);
    }
    return cost;
  };

  Variables order;
  double message_cells = 0, max_table_cells = 1;
  for (const Index variable : output_variables) max_table_cells *= cardinalities[variable];
  std::vector<std::optional<Cost>> costs(cardinalities.size());  // set for the pending variables
  for (const Variables* group : {&first_group, &second_group}) {
    structures::MinHeap<Cost> heap;
    for (const Index variable : *group) heap.push(*(costs[variable] = compute_cost(variable)));
    while (heap.size() > 0) {
      const Cost best = heap.pop();
      if (costs[best.variable] != best) continue;
      message_cells += 2 * best.cell_count / cardinalities[best.variable];  // forward and backward
      max_table_cells = std::max(max_table_cells, best.cell_count);
      if (message_cells + max_table_cells > max_cells) return std::nullopt;
      order.push_back(best.variable);
      costs[best.variable].reset();
      const std::set<Index> clique = std::move(neighbors[best.variable]);
      for (const Index neighbor : clique) neighbors[neighbor].erase(best.variable);
      connect_clique(clique);
      for (const Index neighbor : clique) {
        if (costs[neighbor]) heap.push(*(costs[neighbor] = compute_cost(neighbor)));
      }
      if (order.size() % 64 == 0) context.progress.poll();
    }
  }
  return message_cells + max_table_cells > max_cells ? std::nullopt : std::optional(order);
}

Elimination::Elimination(Context& context, Cardinalities cardinalities,
                         const std::vector<Factor>& factors, Variables order, size_t summed_count)
    : context_(context),
      cardinalities_(cardinalities),
      order_(std::move(order)),
      buckets_(order_.size() + 1),
      messages_(order_.size()) {
  std::vector<size_t> positions(cardinalities.size(), order_.size());
  for (size_t position = 0; position < order_.size(); ++position)
    positions[order_[position]] = position;
  const auto add_to_bucket = [&](const Factor& factor) {
    size_t first_position = order_.size();
    for (const Index variable : factor.scope)
      first_position = std::min(first_position, positions[variable]);
    buckets_[first_position].push_back(&factor);
    return first_position;
  };
  for (const Factor& factor : factors) add_to_bucket(factor);
  for (size_t position = 0; position < order_.size(); ++position) {
    Variables message_scope;
    for (const Factor* factor : buckets_[position])
      message_scope.insert(message_scope.end(), factor->scope.begin(), factor->scope.end());
    std::sort(message_scope.begin(), message_scope.end());
    message_scope.erase(std::unique(message_scope.begin(), message_scope.end()),
                        message_scope.end());
    std::erase(message_scope, order_[position]);
    messages_[position] =
        combine_factors(context, cardinalities, buckets_[position], message_scope,
                        position < summed_count ? Reduction::sum : Reduction::max);
    // Summing out a variable that is in no factor multiplies the result by its cardinality.
    if (buckets_[position].empty() && position < summed_count)
      messages_[position].log_values[0] = std::log(cardinalities[order_[position]]);
    parents_.push_back(add_to_bucket(messages_[position]));
  }
}

Factor Elimination::get_remaining_factor(const Variables& output_variables) const {
  return combine_factors(context_, cardinalities_, buckets_.back(), output_variables,
                         Reduction::sum);
}

// In the backward pass, a bucket's belief is the product of its factors and its parent's message.
// The message to a child is that belief, marginalized to their shared variables and divided by the
// child's forward message.
std::vector<Factor> Elimination::compute_marginals() const {
  std::vector<Factor> backward_messages(order_.size(), Factor{{}, {0}}), marginals(order_.size());
  std::vector<std::vector<size_t>> children(buckets_.size());
  for (size_t position = 0; position < order_.size(); ++position)
    children[parents_[position]].push_back(position);
  for (size_t position = order_.size(); position-- > 0;) {
    Factors bucket_factors = buckets_[position];
    bucket_factors.push_back(&backward_messages[position]);
    Variables scope = messages_[position].scope;
    scope.push_back(order_[position]);
    const Factor belief =
        combine_factors(context_, cardinalities_, bucket_factors, scope, Reduction::sum);
    marginals[position] =
        combine_factors(context_, cardinalities_, {&belief}, {order_[position]}, Reduction::sum);
    for (const size_t child : children[position]) {
      const Factor& forward_message = messages_[child];
      std::vector<double>& log_values =
          (backward_messages[child] = combine_factors(context_, cardinalities_, {&belief},
                                                      forward_message.scope, Reduction::sum))
              .log_values;
      for (size_t cell = 0; cell < log_values.size(); ++cell)
        log_values[cell] -=
            forward_message.log_values[cell] == kLogZero ? 0 : forward_message.log_values[cell];
    }
    backward_messages[position] = {};
  }
  return marginals;
}

void Elimination::assign_states(size_t first_position, Index* states, Random* random) const {
  std::vector<double> log_values;
  for (size_t position = order_.size(); position-- > first_position;) {
    compute_conditional(cardinalities_, buckets_[position], order_[position], states, log_values);
    states[order_[position]] = select_state(log_values, random);
  }
}

}  // namespace nearfield::graphical
