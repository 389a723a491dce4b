// Bayesian networks and Markov random fields.
#include <set>

#include "bindings/convert.hpp"
#include "graphical/queries.hpp"

namespace nearfield::bindings {
namespace {

using namespace graphical;

// (factor_indices or None for all, each variable's state or -1, query_variables, max_cells)
using QueryArguments = std::tuple<std::optional<Variables>, std::vector<Index>, Variables, double>;

struct FactorGraph {
  FactorGraph(std::vector<Index> state_counts,
              const std::vector<std::pair<Variables, NumPy<double>>>& tables)
      : cardinalities(std::move(state_counts)) {
    require(std::ranges::all_of(cardinalities, [](Index state_count) { return state_count > 0; }),
            "state_counts must be positive");
    for (const auto& [scope, log_values] : tables) {
      require_distinct(scope);
      double cell_count = 1;
      for (const Index variable : scope) cell_count *= cardinalities[variable];
      require(cell_count == double(log_values.size()),
              "the size of each table must be the product of the state_counts of its scope");
      factors.push_back({scope, {log_values.data(), log_values.data() + log_values.size()}});
    }
  }

  void require_distinct(const Variables& variables) const {
    require_indices_below(variables, cardinalities.size());
    require(std::set(variables.begin(), variables.end()).size() == variables.size(),
            "variables must be distinct");
  }

  // Returns the result of infer(query) as (value, log_weight, converged), or None if it has none.
  template <class Inference, class Convert>
  py::object run_inference(const ExecutionContext& execution, const QueryArguments& arguments,
                           const Inference& infer, const Convert& convert) const {
    const auto& [factor_indices, evidence, query_variables, max_cells] = arguments;
    require(evidence.size() == cardinalities.size() && max_cells < 0x1p40,
            "evidence must have one entry per variable, and max_cells must be below 2^40");
    require(std::ranges::equal(evidence, cardinalities, std::less()),
            "each state in evidence must be below the state count of its variable");
    require_distinct(query_variables);
    for (const Index variable : query_variables)
      require(evidence[variable] < 0, "query_variables must not be observed in evidence");
    if (factor_indices) require_indices_below(*factor_indices, factors.size());
    Factors selected_factors;
    for (size_t index = 0; index < (factor_indices ? factor_indices->size() : factors.size());
         ++index)
      selected_factors.push_back(&factors[factor_indices ? (*factor_indices)[index] : index]);
    auto result = execution.run([&](Context& context) {
      return infer(Query(context, cardinalities, selected_factors, std::get<1>(arguments),
                         std::get<2>(arguments), std::get<3>(arguments)));
    });
    if (!result) return py::none();
    return py::make_tuple(convert(std::move(result->value)), result->log_weight, result->converged);
  }

  std::vector<Index> cardinalities;
  std::vector<Factor> factors;
};

constexpr auto kConvertToArray = [](auto value) { return to_numpy(std::move(value)); };
constexpr auto kConvertToList = [](const auto& value) { return py::cast(value); };

}  // namespace

void bind_factors(py::module_& module) {
  py::class_<FactorGraph>(module, "FactorGraph")
      .def(py::init<std::vector<Index>, const std::vector<std::pair<Variables, NumPy<double>>>&>())
      .def("compute_joint",
           [](const FactorGraph& graph, const ExecutionContext& execution,
              const QueryArguments& arguments) {
             return graph.run_inference(
                 execution, arguments, [](const Query& query) { return query.compute_joint(); },
                 kConvertToArray);
           })
      .def("compute_marginals",
           [](const FactorGraph& graph, const ExecutionContext& execution,
              const QueryArguments& arguments, bool exact) {
             return graph.run_inference(
                 execution, arguments,
                 [=](const Query& query) { return query.compute_marginals(exact); },
                 kConvertToList);
           })
      .def("find_most_probable",
           [](const FactorGraph& graph, const ExecutionContext& execution,
              const QueryArguments& arguments, bool exact) {
             return graph.run_inference(
                 execution, arguments,
                 [=](const Query& query) { return query.find_most_probable(exact); },
                 kConvertToList);
           })
      .def(
          "sample_states",
          [](const FactorGraph& graph, const ExecutionContext& execution,
             const QueryArguments& arguments, bool exact, size_t sample_count, std::uint64_t seed) {
            return graph.run_inference(
                execution, arguments,
                [=](const Query& query) { return query.sample_states(exact, sample_count, seed); },
                kConvertToArray);
          })
      .def("sample_forward", [](const FactorGraph& graph, const ExecutionContext& execution,
                                const Variables& order, size_t sample_count, std::uint64_t seed) {
        graph.require_distinct(order);
        require(graph.factors.size() == graph.cardinalities.size(),
                "forward sampling requires exactly one table per variable");
        return to_numpy(execution.run([&](Context& context) {
          return sample_forward(context, graph.cardinalities, graph.factors, order, sample_count,
                                seed);
        }));
      });
}

}  // namespace nearfield::bindings
