// Principal axes.
#include "bindings/convert.hpp"
#include "decomposition/principal_axes.hpp"

namespace nearfield::bindings {

void bind_decomposition(py::module_& module) {
  using namespace py::literals;
  module.def(
      "compute_leading_axes",
      [](const ExecutionContext& execution, const std::variant<NumPy<float>, GraphArrays>& rows,
         size_t column_count, bool is_centered, size_t axis_count, size_t iterations,
         std::uint64_t seed) {
        const decomposition::AxesOptions options{.axis_count = round_up(axis_count, kLanes),
                                                 .iterations = iterations};
        require(axis_count > 0, "axis_count must be at least 1; got 0");
        if (const auto* dense = std::get_if<0>(&rows)) {
          const MatrixView<const float> view = as_matrix(*dense);
          return to_numpy(execution.run([&](Context& context) {
            return decomposition::compute_leading_axes(context, view, options, Random(seed));
          }));
        }
        const auto& [offsets, indices, values] = std::get<1>(rows);
        require_sparse(offsets, indices, values, column_count);
        const SparseView view{as_span(offsets), indices.data(), values.data()};
        return to_numpy(execution.run([&](Context& context) {
          return decomposition::compute_leading_axes(context, view, column_count, is_centered,
                                                     options, Random(seed));
        }));
      },
      "execution"_a, "rows"_a, "column_count"_a, "is_centered"_a, "axis_count"_a, "iterations"_a,
      "seed"_a);
}

}  // namespace nearfield::bindings
