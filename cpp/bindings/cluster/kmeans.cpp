// Unconstrained and constrained k-means, and the data passes of BFR and of a Gaussian mixture.
#include "cluster/kmeans.hpp"

#include "bindings/convert.hpp"
#include "cluster/compression.hpp"
#include "cluster/mixture.hpp"
#include "cluster/seeding.hpp"
#include "semi_supervised/cannot_link.hpp"
#include "semi_supervised/constraints.hpp"

namespace nearfield::bindings {
namespace {

using namespace py::literals;

MatrixView<const double> as_centers(const NumPy<double>& centers, const InputMatrix& rows) {
  const MatrixView<const double> view = as_matrix(centers);
  require(view.columns == rows.columns, "centers and rows must have the same column count");
  return view;
}

std::span<const double> as_weights(const NumPy<double>& weights, const InputMatrix& rows) {
  return {require_size(weights, rows.row_count), rows.row_count};
}

// (rows, the label or must-link group of each, conflicts between groups, max_backtracks). Without
// conflicts, the second array holds labels.
using ConstraintArrays = std::tuple<NumPy<Index>, NumPy<Index>, std::optional<GraphArrays>, size_t>;

py::tuple run_kmeans(const ExecutionContext& execution, const py::object& data,
                     const NumPy<double>& weight_array, const NumPy<double>& initial_centers,
                     size_t max_iterations, double tolerance,
                     const std::optional<ConstraintArrays>& constraints) {
  const InputMatrix input(data);
  const std::span<const double> weights = as_weights(weight_array, input);
  Matrix<double> centers = make_copy(as_centers(initial_centers, input));
  semi_supervised::PairwiseLinks links{};
  if (constraints) {
    const auto& [rows, groups, conflicts, max_backtracks] = *constraints;
    links = {as_span(rows), as_span(groups), conflicts ? as_graph(*conflicts) : SparseView{},
             max_backtracks};
    require(rows.size() == groups.size(),
            "constraints must have one label or group per constrained row");
    require_indices_below(links.rows, input.row_count);
    require_indices_below(links.groups, conflicts ? links.conflicts.rows() : centers.rows);
  }
  try {
    cluster::Clustering result = execution.run([&](Context& context) {
      const auto rows = cluster::make_rows(input.input);
      return cluster::run_kmeans(
          context, *rows, weights, centers, {max_iterations, tolerance},
          links.conflicts.offsets.empty()
              ? semi_supervised::make_label_constraints(links.rows, links.groups)
              : semi_supervised::make_pairwise_constraints(context, *rows, weights, links));
    });
    return py::make_tuple(to_numpy(std::move(centers)), to_numpy(std::move(result.labels)),
                          result.inertia, result.iteration_count,
                          to_numpy(std::move(result.weights)), to_numpy(std::move(result.sums)));
  } catch (const semi_supervised::ColoringError& error) {
    py::set_error(PyExc_LookupError, py::make_tuple(error.vertex, error.is_infeasible));
    throw py::error_already_set();
  }
}

// (weights, means, squares). Empty squares stand for zeros.
using GroupArrays = std::tuple<NumPy<double>, NumPy<double>, NumPy<double>>;

size_t get_column_count(const GroupArrays& arrays) {
  const NumPy<double>& means = std::get<1>(arrays);
  require(means.ndim() == 2 && means.shape(1) > 0, "means must be 2-D with at least 1 column");
  return means.shape(1);
}

void append_groups(const GroupArrays& arrays, size_t column_count,
                   std::vector<cluster::Group>& groups) {
  const auto& [weights, means, squares] = arrays;
  const size_t group_count = weights.size(), value_count = group_count * column_count;
  require_size(means, value_count);
  const double* const square_values = squares.size() ? require_size(squares, value_count) : nullptr;
  groups.reserve(groups.size() + group_count);
  for (size_t i = 0; i < group_count; ++i) {
    groups.push_back({weights.data()[i], means.data() + i * column_count,
                      square_values ? square_values + i * column_count : nullptr});
  }
}

py::tuple to_group_arrays(cluster::GroupStatistics groups) {
  return py::make_tuple(to_numpy(std::move(groups.weights)), to_numpy(std::move(groups.means)),
                        to_numpy(std::move(groups.squares)));
}

void bind_compression(py::module_& module) {
  module.def(
      "merge_groups",
      [](const ExecutionContext& execution, const GroupArrays& arrays, const NumPy<Index>& labels,
         size_t label_count) {
        const size_t column_count = get_column_count(arrays);
        std::vector<cluster::Group> groups;
        append_groups(arrays, column_count, groups);
        const std::span<const Index> label_span(require_size(labels, groups.size()), groups.size());
        require(
            std::ranges::all_of(
                label_span, [&](Index label) { return label < 0 || size_t(label) < label_count; }),
            "labels must be less than label_count");
        return to_group_arrays(execution.run([&](Context& context) {
          return cluster::merge_groups(context, groups, column_count, label_span, label_count);
        }));
      },
      "execution"_a, "groups"_a, "labels"_a, "label_count"_a);

  module.def(
      "find_close_centers",
      [](const ExecutionContext& execution, const GroupArrays& arrays,
         const NumPy<double>& center_array, const NumPy<double>& variance_array,
         double max_deviation) {
        const MatrixView<const double> centers = as_matrix(center_array);
        const MatrixView<const double> variances{require_size(variance_array, center_array.size()),
                                                 centers.rows, centers.columns};
        std::vector<cluster::Group> groups;
        append_groups(arrays, centers.columns, groups);
        require(!groups.empty() && centers.rows > 0, "groups and centers must not be empty");
        return to_numpy(execution.run([&](Context& context) {
          return cluster::find_close_centers(context, groups, centers, variances, max_deviation);
        }));
      },
      "execution"_a, "groups"_a, "centers"_a, "variances"_a, "max_deviation"_a);

  module.def(
      "compress_groups",
      [](const ExecutionContext& execution, const GroupArrays& first, const GroupArrays& second,
         size_t max_group_count, std::uint64_t seed) {
        require(max_group_count > 0, "max_group_count must be positive");
        const size_t column_count = get_column_count(first);
        std::vector<cluster::Group> groups;
        append_groups(first, column_count, groups);
        append_groups(second, column_count, groups);
        std::erase_if(groups, [](const cluster::Group& group) { return !(group.weight > 0); });
        return to_group_arrays(execution.run([&](Context& context) {
          return cluster::compress_groups(context, groups, column_count, max_group_count, seed);
        }));
      },
      "execution"_a, "first"_a, "second"_a, "max_group_count"_a, "seed"_a);
}

void bind_mixture(py::module_& module) {
  module.def(
      "compute_mixture_posterior",
      [](const ExecutionContext& execution, const py::object& data, const NumPy<double>& means,
         const NumPy<double>& factors, const NumPy<double>& log_scales) {
        const InputMatrix rows(data);
        const cluster::Gaussians gaussians{as_centers(means, rows), as_matrix(factors),
                                           log_scales.data()};
        require(gaussians.factors.rows == gaussians.means.rows &&
                    size_t(log_scales.size()) == gaussians.means.rows &&
                    (gaussians.is_diagonal() ||
                     gaussians.factors.columns == rows.columns * rows.columns),
                "factors and log_scales must match the shape of means");
        auto result = execution.run([&](Context& context) {
          return cluster::compute_posterior(context, rows.dense(), gaussians);
        });
        return py::make_tuple(to_numpy(std::move(result.log_densities)),
                              to_numpy(std::move(result.responsibilities)));
      },
      "execution"_a, "rows"_a, "means"_a, "factors"_a, "log_scales"_a);

  module.def(
      "compute_mixture_moments",
      [](const ExecutionContext& execution, const py::object& data, const NumPy<double>& weights,
         const NumPy<double>& means, bool is_diagonal) {
        const InputMatrix rows(data);
        const MatrixView<const double> responsibilities = as_matrix(weights),
                                       centers = as_centers(means, rows);
        require(responsibilities.rows == centers.rows && responsibilities.columns == rows.row_count,
                "weights must have shape (len(means), len(rows))");
        auto sums = execution.run([&](Context& context) {
          return cluster::compute_moments(context, rows.dense(), responsibilities, centers,
                                          is_diagonal);
        });
        return py::make_tuple(to_numpy(std::move(sums.weights)), to_numpy(std::move(sums.first)),
                              to_numpy(std::move(sums.second)));
      },
      "execution"_a, "rows"_a, "weights"_a, "means"_a, "is_diagonal"_a);
}

}  // namespace

void bind_kmeans(py::module_& module) {
  module.def(
      "initialize_centers",
      [](const ExecutionContext& execution, const py::object& data,
         const NumPy<double>& weight_array, int seeding, const NumPy<double>& initial_centers,
         size_t center_count, std::uint64_t seed) {
        const InputMatrix rows(data);
        const std::span<const double> weights = as_weights(weight_array, rows);
        require(initial_centers.size() % rows.columns == 0 &&
                    initial_centers.size() / rows.columns <= center_count &&
                    std::ranges::max(weights) > 0,
                "initial_centers must have the column count of rows and at most center_count "
                "rows, and weights must contain a positive value");
        Matrix<double> centers(center_count, rows.columns);
        std::ranges::copy(as_span(initial_centers), centers[0]);
        execution.run([&](Context& context) {
          cluster::initialize_centers(context, *cluster::make_rows(rows.input), weights,
                                      cluster::Seeding{seeding}, centers,
                                      initial_centers.size() / rows.columns, Random(seed));
        });
        return to_numpy(std::move(centers));
      },
      "execution"_a, "rows"_a, "weights"_a, "seeding"_a, "initial_centers"_a, "center_count"_a,
      "seed"_a);

  module.def("run_kmeans", &run_kmeans, "execution"_a, "rows"_a, "weights"_a, "centers"_a,
             "max_iterations"_a, "tolerance"_a, "constraints"_a);

  module.def(
      "compute_squared_distances",
      [](const ExecutionContext& execution, const py::object& data, const NumPy<double>& centers) {
        const InputMatrix rows(data);
        const MatrixView<const double> view = as_centers(centers, rows);
        return to_numpy(execution.run([&](Context& context) {
          return cluster::compute_squared_distances(context, *cluster::make_rows(rows.input),
                                                    make_identity_permutation(rows.row_count),
                                                    view);
        }));
      },
      "execution"_a, "rows"_a, "centers"_a);

  bind_compression(module);
  bind_mixture(module);
}

}  // namespace nearfield::bindings
