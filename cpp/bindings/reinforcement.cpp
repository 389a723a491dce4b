// Tabular control and prediction, in a tabular process or in a Python environment.
#include "bindings/convert.hpp"
#include "reinforcement/learning.hpp"

namespace nearfield::bindings {
namespace {

using namespace py::literals;
using namespace reinforcement;

using DecayTuple = std::tuple<double, double, double, double>;
using EpisodeTuple = std::tuple<size_t, size_t, double, std::uint64_t>;
using ProcessArrays =
    std::tuple<NumPy<float>, NumPy<Offset>, NumPy<float>, NumPy<Index>, NumPy<double>, NumPy<bool>>;

// Wraps an object with reset() -> state and step(action) -> (state, reward, terminated, truncated).
class PythonEnvironment final : public Environment {
 public:
  PythonEnvironment(const py::object& object, size_t state_count, size_t action_count)
      : Environment(state_count, action_count),
        reset_(object.attr("reset")),
        step_(object.attr("step")) {}

  Index reset(Random&) override {
    const py::gil_scoped_acquire gil;
    return validate_state(reset_().cast<Index>());
  }

  Step step(Index, Index action, Random&) override {
    const py::gil_scoped_acquire gil;
    const auto [state, reward, terminated, truncated] =
        step_(action).cast<std::tuple<Index, double, bool, bool>>();
    return {validate_state(state), reward, terminated, truncated};
  }

 private:
  Index validate_state(Index state) const {
    if (size_t(state) >= state_count) {
      throw std::invalid_argument("the environment returned state " + std::to_string(state) +
                                  ", but the state count is " + std::to_string(state_count));
    }
    return state;
  }

  py::object reset_, step_;
};

// Returns function(environment), where `source` is a ProcessArrays tuple or a Python environment.
template <class Function>
auto run_in_environment(const py::object& source, size_t state_count, size_t action_count,
                        const Function& function) {
  if (!py::isinstance<py::tuple>(source)) {
    PythonEnvironment environment(source, state_count, action_count);
    return function(environment);
  }
  const auto [start, offsets, probabilities, next_states, rewards, terminated] =
      source.cast<ProcessArrays>();
  require_size(offsets, state_count * action_count + 1);
  require_sparse(offsets, next_states, probabilities, state_count);
  require(std::ranges::adjacent_find(as_span(offsets)) == as_span(offsets).end(),
          "offsets must be strictly increasing: each action needs at least one outcome");
  TabularProcess process(
      {require_size(start, state_count), state_count},
      {as_span(offsets), probabilities.data(), next_states.data(),
       require_size(rewards, next_states.size()), require_size(terminated, next_states.size())});
  return function(process);
}

template <class Struct, class Tuple>
Struct convert_tuple_to(const Tuple& tuple) {
  return std::apply([](auto... fields) { return Struct{fields...}; }, tuple);
}

}  // namespace

void bind_reinforcement(py::module_& module) {
  module.def(
      "learn_action_values",
      [](const ExecutionContext& execution, const py::object& source, const EpisodeTuple& options,
         int target, const DecayTuple& epsilon, const DecayTuple& learning_rate,
         const NumPy<double>& initial_values, const NumPy<Offset>& initial_visits) {
        Matrix<double> values = make_copy(as_matrix(initial_values));
        Matrix<Offset> visits = make_copy(as_matrix(initial_visits));
        require(visits.rows == values.rows && visits.columns == values.columns,
                "visits must have the same shape as values");
        EpisodeHistory history =
            run_in_environment(source, values.rows, values.columns, [&](Environment& environment) {
              return execution.run([&](Context& context) {
                return learn_action_values(context, environment,
                                           convert_tuple_to<EpisodeOptions>(options),
                                           TdTarget{target}, convert_tuple_to<Decay>(epsilon),
                                           convert_tuple_to<Decay>(learning_rate), values, visits);
              });
            });
        return py::make_tuple(to_numpy(std::move(values)), to_numpy(std::move(visits)),
                              to_numpy(std::move(history.returns)),
                              to_numpy(std::move(history.lengths)));
      },
      "execution"_a, "environment"_a, "options"_a, "target"_a, "epsilon"_a, "learning_rate"_a,
      "values"_a, "visits"_a);

  module.def(
      "predict_values",
      [](const ExecutionContext& execution, const py::object& source, const EpisodeTuple& options,
         const NumPy<float>& probabilities, int method, const DecayTuple& learning_rate) {
        const MatrixView<const float> policy = as_matrix(probabilities);
        return to_numpy(
            run_in_environment(source, policy.rows, policy.columns, [&](Environment& environment) {
              return execution.run([&](Context& context) {
                return predict_values(
                    context, environment, convert_tuple_to<EpisodeOptions>(options), policy,
                    PredictionMethod{method}, convert_tuple_to<Decay>(learning_rate));
              });
            }));
      },
      "execution"_a, "environment"_a, "options"_a, "policy"_a, "method"_a, "learning_rate"_a);
}

}  // namespace nearfield::bindings
