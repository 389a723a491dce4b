// Scoring and solvers for linear models.
#include "bindings/convert.hpp"
#include "supervised/dual_descent.hpp"
#include "supervised/ranking.hpp"
#include "supervised/sgd.hpp"

namespace nearfield::bindings {
namespace {

using namespace py::literals;
using namespace supervised;
using optimize::Minimum;
using optimize::StoppingCriteria;

// (rows, center, scales, bias).
using DesignArrays = std::tuple<py::object, NumPy<double>, NumPy<double>, double>;
// (L2 penalty of each column, optional preconditioner).
using PenaltyArrays = std::tuple<NumPy<double>, std::optional<NumPy<double>>>;

DesignMatrix convert_design(const DesignArrays& design_arrays, size_t output_count) {
  const auto& [data, center, scales, bias] = design_arrays;
  const InputMatrix rows(data);
  require(output_count > 0, "output_count must be positive; got 0");
  return {rows.input, output_count, require_size(center, rows.columns),
          require_size(scales, rows.columns), bias};
}

Array<double> convert_model(const DesignMatrix& design, const NumPy<double>& coefficients) {
  require_size(coefficients, design.column_count() * design.output_count());
  return design.pack(as_matrix(coefficients));
}

TrainingTargets convert_targets(const DesignMatrix& design, const NumPy<double>& targets,
                                const NumPy<double>& weights) {
  return {require_size(targets, design.row_count()), require_size(weights, design.row_count())};
}

py::tuple make_fit_result(const DesignMatrix& design, ConstVector model, const Minimum& minimum) {
  return py::make_tuple(to_numpy(design.unpack(model)), minimum.iterations, minimum.converged);
}

// Runs solve(problem, model) from `initial_model`, and returns (coefficients, iterations,
// converged).
template <class Solve>
py::tuple run_solver(const ExecutionContext& execution, const DesignMatrix& design,
                     const PenaltyArrays& penalty, const NumPy<double>& initial_model,
                     const Solve& solve) {
  const auto& [weights, preconditioner] = penalty;
  const size_t column_count = design.column_count();
  const ConstVector penalties{require_size(weights, column_count), column_count};
  require(!preconditioner || !design.is_sparse(),
          "the preconditioner must be None for a sparse design");
  const MatrixView<const double> preconditioner_view{
      preconditioner ? require_size(*preconditioner, column_count * column_count) : nullptr,
      preconditioner ? column_count : 0, column_count};
  Array<double> model = convert_model(design, initial_model);
  const Minimum minimum = execution.run([&](Context& context) {
    PenalizedDesign problem(context, design, penalties, preconditioner_view);
    const Minimum result = solve(problem, model);
    context.progress.report("fitting", 1);
    return result;
  });
  return make_fit_result(design, model, minimum);
}

enum class Solver { lbfgs, newton, descent };

py::tuple fit_linear(const ExecutionContext& execution, const DesignArrays& design_arrays,
                     const PenaltyArrays& penalty, const NumPy<double>& initial_model, Loss loss,
                     const NumPy<double>& targets, const NumPy<double>& weights, Solver solver,
                     const std::optional<NumPy<double>>& l1_weights, size_t max_iterations,
                     double tolerance, size_t batch_size, double learning_rate,
                     std::uint64_t seed) {
  const DesignMatrix design = convert_design(design_arrays, as_matrix(initial_model).columns);
  const TrainingTargets training = convert_targets(design, targets, weights);
  const Array<double> l1_penalties =
      l1_weights ? convert_model(design, *l1_weights) : Array<double>();
  require(batch_size > 0, "batch_size must be positive; got 0");
  require(std::ranges::max(as_span(weights)) > 0, "weights must contain a positive value");
  return run_solver(
      execution, design, penalty, initial_model, [&](PenalizedDesign& problem, Vector model) {
        LinearObjective objective(problem, loss, training, solver != Solver::lbfgs);
        const StoppingCriteria stopping{max_iterations, tolerance};
        if (solver == Solver::lbfgs)
          return optimize::minimize_lbfgs(problem.context, objective, model, stopping,
                                          l1_penalties);
        if (solver == Solver::newton)
          return optimize::minimize_newton(problem.context, objective, model, stopping);
        return run_svrg(objective, model, stopping, {batch_size, learning_rate, seed});
      });
}

py::tuple fit_ranking(const ExecutionContext& execution, const DesignArrays& design_arrays,
                      const PenaltyArrays& penalty, const NumPy<double>& initial_model,
                      const NumPy<Offset>& query_offsets, const NumPy<Index>& query_rows,
                      const NumPy<Index>& levels, const NumPy<double>& weights,
                      size_t max_iterations, double tolerance) {
  const DesignMatrix design = convert_design(design_arrays, 1);
  const std::span<const Offset> offsets = as_span(query_offsets);
  require(offsets.size() > 1 && offsets[0] == 0 && offsets.back() == query_rows.size() &&
              std::ranges::adjacent_find(offsets, std::greater_equal()) == offsets.end(),
          "query_offsets must increase strictly from 0 to the size of query_rows");
  require_indices_below(as_span(query_rows), design.row_count());
  require_indices_below({require_size(levels, design.row_count()), design.row_count()},
                        design.row_count());
  require_size(weights, design.row_count());
  return run_solver(execution, design, penalty, initial_model,
                    [&](PenalizedDesign& problem, Vector model) {
                      RankingObjective objective(problem, offsets, as_span(query_rows),
                                                 levels.data(), weights.data());
                      return optimize::minimize_lbfgs(problem.context, objective, model,
                                                      {max_iterations, tolerance});
                    });
}

py::tuple fit_dual(const ExecutionContext& execution, const DesignArrays& design_arrays,
                   size_t output_count, const NumPy<double>& targets, const NumPy<double>& weights,
                   const NumPy<double>& rest_weights, bool is_squared_hinge, size_t max_epochs,
                   double tolerance, std::uint64_t seed) {
  const DesignMatrix design = convert_design(design_arrays, 1);
  const TrainingTargets training = convert_targets(design, targets, weights);
  const double* const rest_weight_values = require_size(rest_weights, design.row_count());
  Matrix<double> models(output_count, design.size(), 0.0);
  std::vector<Minimum> minima(output_count);
  execution.run([&](Context& context) {
    parallel_for(context, output_count, 1, [&](Chunk chunk) {
      if (chunk.worker == 0)
        context.progress.report("fitting", double(chunk.index) / double(output_count));
      Context worker_context = make_nested_context(context, chunk);
      minima[chunk.index] = run_dual_descent(worker_context, design, training, rest_weight_values,
                                             output_count == 1 ? 1 : double(chunk.index),
                                             {models[chunk.index], design.size()},
                                             {is_squared_hinge, tolerance, max_epochs, seed});
    });
    context.progress.report("fitting", 1);
  });
  return py::make_tuple(to_numpy(std::move(models)),
                        std::ranges::max(minima, {}, &Minimum::iterations).iterations,
                        std::ranges::all_of(minima, &Minimum::converged));
}

py::tuple fit_perceptron(const ExecutionContext& execution, const DesignArrays& design_arrays,
                         const NumPy<double>& initial_model, const NumPy<double>& targets,
                         const NumPy<double>& weights, const NumPy<double>& rest_weights,
                         double learning_rate, size_t max_epochs, double tolerance,
                         size_t max_epochs_without_progress, bool shuffle, std::uint64_t seed) {
  const DesignMatrix design = convert_design(design_arrays, as_matrix(initial_model).columns);
  const TrainingTargets training = convert_targets(design, targets, weights);
  const double* const rest_weight_values = require_size(rest_weights, design.row_count());
  Array<double> model = convert_model(design, initial_model);
  const Minimum minimum = execution.run([&](Context& context) {
    return train_perceptron(
        context, design, training, rest_weight_values, model,
        {learning_rate, max_epochs, tolerance, max_epochs_without_progress, shuffle, seed});
  });
  return make_fit_result(design, model, minimum);
}

}  // namespace

void bind_linear(py::module_& module) {
  py::native_enum<Loss>(module, "Loss", "enum.Enum")
      .value("squared", Loss::squared)
      .value("logistic", Loss::logistic)
      .value("softmax", Loss::softmax)
      .value("squared_hinge", Loss::squared_hinge)
      .finalize();
  py::native_enum<Solver>(module, "Solver", "enum.Enum")
      .value("lbfgs", Solver::lbfgs)
      .value("newton", Solver::newton)
      .value("descent", Solver::descent)
      .finalize();

  module.def(
      "compute_linear_scores",
      [](const ExecutionContext& execution, const py::object& data,
         const NumPy<double>& coefficients, const NumPy<double>& intercepts) {
        const InputMatrix rows(data);
        const Array<double> zeros(rows.columns, 0.0), ones(rows.columns, 1.0);
        const DesignMatrix design(rows.input, intercepts.size(), zeros.data(), ones.data(), 0);
        const MatrixView<const double> coefficient_view = as_matrix(coefficients);
        require(coefficient_view.rows == rows.columns &&
                    coefficient_view.columns == design.output_count(),
                "coefficients must have shape (column count of rows, size of intercepts)");
        // For a sparse design, `coefficients` already has the model layout.
        const Array<double> packed =
            design.is_sparse() ? Array<double>() : design.pack(coefficient_view);
        return to_numpy(execution.run([&](Context& context) {
          return compute_linear_scores(context, design,
                                       design.is_sparse() ? coefficient_view.data : packed.data(),
                                       intercepts.data());
        }));
      },
      "execution"_a, "rows"_a, "coefficients"_a, "intercepts"_a);
  module.def(
      "normalize_scores",
      [](NumPy<double>& array, bool return_log) {
        const MatrixView<const double> view = as_matrix(array);
        normalize_scores({array.mutable_data(), view.rows, view.columns}, return_log);
      },
      "scores"_a.noconvert(), "return_log"_a);
  module.def("fit_linear", &fit_linear, "execution"_a, "design"_a, "penalty"_a, "initial_model"_a,
             "loss"_a, "targets"_a, "weights"_a, "solver"_a, "l1_weights"_a, "max_iterations"_a,
             "tolerance"_a, "batch_size"_a, "learning_rate"_a, "seed"_a);
  module.def("fit_ranking", &fit_ranking, "execution"_a, "design"_a, "penalty"_a, "initial_model"_a,
             "query_offsets"_a, "query_rows"_a, "levels"_a, "weights"_a, "max_iterations"_a,
             "tolerance"_a);
  module.def("fit_dual", &fit_dual, "execution"_a, "design"_a, "output_count"_a, "targets"_a,
             "weights"_a, "rest_weights"_a, "is_squared_hinge"_a, "max_epochs"_a, "tolerance"_a,
             "seed"_a);
  module.def("fit_perceptron", &fit_perceptron, "execution"_a, "design"_a, "initial_model"_a,
             "targets"_a, "weights"_a, "rest_weights"_a, "learning_rate"_a, "max_epochs"_a,
             "tolerance"_a, "max_epochs_without_progress"_a, "shuffle"_a, "seed"_a);
}

}  // namespace nearfield::bindings
