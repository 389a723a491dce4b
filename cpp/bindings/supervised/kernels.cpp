// Kernel matrices, and support vector machines.
#include <numeric>

#include "bindings/convert.hpp"
#include "supervised/svm.hpp"

namespace nearfield::bindings {
namespace {

using namespace py::literals;
using namespace supervised;

// (kind, gamma, coef0, degree, center of dense rows, use_float32).
using KernelParameters = std::tuple<KernelKind, double, double, int, NumPy<double>, bool>;

struct PreparedRows {
  PreparedRows(Context& context, const InputMatrix& matrix, const KernelParameters& parameters,
               bool is_derivative = false)
      : rows(context, matrix.input,
             {std::get<0>(parameters), std::get<1>(parameters), std::get<2>(parameters),
              std::get<3>(parameters), is_derivative},
             std::get<4>(parameters).data(),
             std::get<5>(parameters) && std::get<0>(parameters) == KernelKind::rbf),
        row_indices(make_identity_permutation(matrix.row_count)) {}

  RowSubset get_subset() const { return {rows, row_indices}; }

  KernelRows rows;
  Array<Index> row_indices;
};

void require_compatible(const InputMatrix& left, const InputMatrix& right,
                        const KernelParameters& parameters) {
  require(left.columns == right.columns && left.input.index() == right.input.index(),
          "both matrices must have the same column count, and both must be dense or both sparse");
  require_size(std::get<4>(parameters), left.columns);
  require(std::get<0>(parameters) != KernelKind::precomputed ||
              (left.input.index() == 0 && left.columns == right.row_count),
          "a precomputed kernel must be dense, with one column per row of the right matrix");
}

}  // namespace

void bind_kernels(py::module_& module) {
  py::native_enum<KernelKind>(module, "KernelKind", "enum.Enum")
      .value("polynomial", KernelKind::polynomial)
      .value("rbf", KernelKind::rbf)
      .value("matern12", KernelKind::matern12)
      .value("matern32", KernelKind::matern32)
      .value("matern52", KernelKind::matern52)
      .value("precomputed", KernelKind::precomputed)
      .finalize();

  module.def(
      "compute_kernel_matrix",
      [](const ExecutionContext& execution, const py::object& left, const py::object& right,
         const KernelParameters& kernel, bool is_derivative) {
        const InputMatrix rows(left), right_rows(right);
        require_compatible(rows, right_rows, kernel);
        return to_numpy(execution.run([&](Context& context) {
          Matrix<double> out(rows.row_count, right_rows.row_count);
          compute_kernel_matrix(context,
                                PreparedRows(context, rows, kernel, is_derivative).get_subset(),
                                PreparedRows(context, right_rows, kernel).get_subset(), out);
          return out;
        }));
      },
      "execution"_a, "left"_a, "right"_a, "kernel"_a, "is_derivative"_a);

  module.def(
      "compute_pair_decisions",
      [](const ExecutionContext& execution, const py::object& data, const py::object& support,
         const KernelParameters& kernel, const NumPy<Index>& support_counts,
         const NumPy<double>& duals, const NumPy<double>& intercepts) {
        const InputMatrix rows(data), support_rows(support);
        const size_t class_count = support_counts.size();
        require_compatible(rows, support_rows, kernel);
        require_indices_below(as_span(support_counts), support_rows.row_count + 1);
        require(class_count > 1 &&
                    std::accumulate(support_counts.data(), support_counts.data() + class_count,
                                    size_t{0}) == support_rows.row_count,
                "support_counts must have at least 2 items, and sum to the row count of support");
        const MatrixView<const double> coefficients{
            require_size(duals, (class_count - 1) * support_rows.row_count), class_count - 1,
            support_rows.row_count};
        require_size(intercepts, class_count * (class_count - 1) / 2);
        return to_numpy(execution.run([&](Context& context) {
          return compute_pair_decisions(context, PreparedRows(context, rows, kernel).rows,
                                        PreparedRows(context, support_rows, kernel).rows,
                                        as_span(support_counts), coefficients, as_span(intercepts));
        }));
      },
      "execution"_a, "rows"_a, "support"_a, "kernel"_a, "support_counts"_a, "duals"_a,
      "intercepts"_a);

  module.def(
      "train_svms",
      [](const ExecutionContext& execution, const py::object& data, const KernelParameters& kernel,
         const NumPy<Index>& labels, size_t class_count, const NumPy<double>& costs,
         double tolerance, size_t max_steps, size_t max_working_set_size) {
        const InputMatrix rows(data);
        require_compatible(rows, rows, kernel);
        require_indices_below({require_size(labels, rows.row_count), rows.row_count}, class_count);
        require(class_count > 1, "class_count must be at least 2");
        require(max_working_set_size >= 4, "max_working_set_size must be at least 4");
        require_size(costs, rows.row_count);
        PairwiseSvms svms = execution.run([&](Context& context) {
          return train_svms(context, PreparedRows(context, rows, kernel).rows, labels.data(),
                            class_count, costs.data(),
                            {tolerance, max_steps, max_working_set_size});
        });
        return py::make_tuple(to_numpy(std::move(svms.duals)), to_numpy(std::move(svms.intercepts)),
                              to_numpy(std::move(svms.step_counts)),
                              to_numpy(std::move(svms.converged)));
      },
      "execution"_a, "rows"_a, "kernel"_a, "labels"_a, "class_count"_a, "costs"_a, "tolerance"_a,
      "max_steps"_a, "max_working_set_size"_a);
}

}  // namespace nearfield::bindings
