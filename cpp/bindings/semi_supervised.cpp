// Label propagation.
#include "bindings/convert.hpp"
#include "semi_supervised/spreading.hpp"

namespace nearfield::bindings {

void bind_semi_supervised(py::module_& module) {
  using namespace py::literals;
  module.def(
      "spread_labels",
      [](const ExecutionContext& execution, const GraphArrays& transitions,
         const NumPy<float>& seeds, float alpha, size_t max_iterations, double tolerance) {
        const SparseView graph = as_graph(transitions);
        const MatrixView<const float> seed_matrix = as_matrix(seeds);
        require(seed_matrix.rows == graph.rows() && seed_matrix.columns % kLanes == 0,
                "seeds must have one row per vertex and a multiple of 16 columns");
        auto result = execution.run([&](Context& context) {
          return semi_supervised::spread_labels(context, graph, seed_matrix, alpha, max_iterations,
                                                tolerance);
        });
        return py::make_tuple(to_numpy(std::move(result.scores)), result.iteration_count);
      },
      "execution"_a, "transitions"_a, "seeds"_a, "alpha"_a, "max_iterations"_a, "tolerance"_a);
}

}  // namespace nearfield::bindings
