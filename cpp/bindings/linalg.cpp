// Weighted moments of rows.
#include "linalg/moments.hpp"

#include "bindings/convert.hpp"

namespace nearfield::bindings {

using namespace py::literals;

void bind_linalg(py::module_& module) {
  module.def(
      "compute_column_sums",
      [](const ExecutionContext& execution, const py::object& data, const NumPy<double>& weights,
         const NumPy<Index>& groups, size_t group_count, bool shifted) {
        const InputMatrix rows(data);
        require_size(weights, rows.row_count);
        require_indices_below({require_size(groups, rows.row_count), rows.row_count}, group_count);
        auto sums = execution.run([&](Context& context) {
          return linalg::compute_column_sums(context, rows.input, weights.data(), groups.data(),
                                             group_count, shifted);
        });
        return py::make_tuple(to_numpy(std::move(sums.origins)), to_numpy(std::move(sums.sums)),
                              to_numpy(std::move(sums.squares)));
      },
      "execution"_a, "rows"_a, "weights"_a, "groups"_a, "group_count"_a, "shifted"_a);

  module.def(
      "compute_scatter",
      [](const ExecutionContext& execution, const py::object& data, const NumPy<double>& weights,
         const NumPy<Index>& groups, const NumPy<double>& centers, const NumPy<double>& scales,
         const std::optional<NumPy<double>>& extra, bool use_float32) {
        const InputMatrix rows(data);
        const size_t group_count = as_matrix(centers).rows;
        require_indices_below({require_size(groups, rows.row_count), rows.row_count}, group_count);
        const linalg::RowTransform transform{require_size(centers, group_count * rows.columns),
                                             require_size(scales, rows.columns), groups.data(),
                                             require_size(weights, rows.row_count)};
        const MatrixView<const double> extra_view =
            extra ? as_matrix(*extra) : MatrixView<const double>{};
        require(!extra || extra_view.rows == rows.row_count,
                "extra must have the same row count as rows");
        return to_numpy(execution.run([&](Context& context) {
          return linalg::compute_scatter(context, rows.dense(), transform, extra_view, use_float32);
        }));
      },
      "execution"_a, "rows"_a, "weights"_a, "groups"_a, "centers"_a, "scales"_a, "extra"_a,
      "use_float32"_a);

  module.def(
      "compute_weighted_distances",
      [](const ExecutionContext& execution, const py::object& data, const NumPy<double>& means,
         const NumPy<double>& precisions) {
        const InputMatrix rows(data);
        const size_t mean_count = as_matrix(means).rows, size = mean_count * rows.columns;
        const MatrixView<const double> centers{require_size(means, size), mean_count, rows.columns},
            weights{require_size(precisions, size), mean_count, rows.columns};
        return to_numpy(execution.run([&](Context& context) {
          return linalg::compute_distances_to_means(context, rows.dense(), centers, weights);
        }));
      },
      "execution"_a, "rows"_a, "means"_a, "precisions"_a);
}

}  // namespace nearfield::bindings
