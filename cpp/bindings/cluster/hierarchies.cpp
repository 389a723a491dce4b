// Hierarchies, spectral embeddings and graph cuts.
#include "bindings/convert.hpp"
#include "cluster/cuts.hpp"
#include "cluster/graph_linkage.hpp"
#include "cluster/mean_linkage.hpp"
#include "cluster/pair_linkage.hpp"
#include "cluster/spanning_tree.hpp"
#include "cluster/spatial_spanning_tree.hpp"
#include "linalg/graph_spectrum.hpp"

namespace nearfield::bindings {

void bind_kmeans(py::module_& module);
void bind_communities(py::module_& module);

namespace {

using namespace py::literals;
using cluster::Linkage;

template <class ComputeMerges>
NumPy<double> run_linkage(const ExecutionContext& execution, const ComputeMerges& compute_merges) {
  return to_numpy(execution.run(
      [&](Context& context) { return cluster::make_linkage_matrix(compute_merges(context)); }));
}

void bind_hierarchies(py::module_& module) {
  module.def(
      "compute_condensed_distances",
      [](const ExecutionContext& execution, const NumPy<double>& rows, int distance_type) {
        const MatrixView<const double> view = as_matrix(rows);
        return to_numpy(execution.run([&](Context& context) {
          return compute_condensed_distances(context, view, cluster::PairDistance{distance_type});
        }));
      },
      "execution"_a, "rows"_a, "distance_type"_a);

  module.def(
      "compute_pair_linkage",
      [](const ExecutionContext& execution, NumPy<double>& distances, size_t row_count,
         int linkage) {
        require(row_count > 1 && size_t(distances.size()) == row_count * (row_count - 1) / 2,
                "distances must have row_count * (row_count - 1) / 2 entries, with row_count > 1");
        const std::span<double> condensed(distances.mutable_data(), distances.size());
        return run_linkage(execution, [&](Context& context) {
          return compute_pair_linkage(context, condensed, row_count, Linkage{linkage});
        });
      },
      "execution"_a, "distances"_a, "row_count"_a, "linkage"_a);

  module.def(
      "compute_mean_linkage",
      [](const ExecutionContext& execution, const NumPy<double>& rows, int linkage) {
        const MatrixView<const double> view = as_matrix(rows);
        return run_linkage(execution, [&](Context& context) {
          return compute_mean_linkage(context, view, Linkage{linkage});
        });
      },
      "execution"_a, "rows"_a, "linkage"_a);

  module.def(
      "compute_graph_linkage",
      [](const ExecutionContext& execution, const GraphArrays& lengths, int linkage,
         std::optional<NumPy<double>>& rows, bool counts_missing_edges) {
        const SparseView graph = as_graph(lengths);
        MatrixView<double> means;
        if (rows) means = {rows->mutable_data(), as_matrix(*rows).rows, as_matrix(*rows).columns};
        require(Linkage{linkage} < Linkage::centroid || means.rows == graph.rows(),
                "rows must have one row per vertex of lengths");
        return run_linkage(execution, [&](Context& context) {
          return compute_graph_linkage(context, graph, Linkage{linkage}, means,
                                       counts_missing_edges);
        });
      },
      "execution"_a, "lengths"_a, "linkage"_a, "rows"_a, "counts_missing_edges"_a = false);

  module.def(
      "compute_tree_linkage",
      [](const ExecutionContext& execution, const NumPy<Index>& edges,
         const NumPy<double>& lengths) {
        const MatrixView<const Index> endpoints = as_matrix(edges);
        require(endpoints.columns == 2 && endpoints.rows == size_t(lengths.size()),
                "edges must have shape (len(lengths), 2)");
        require_indices_below(as_span(edges), endpoints.rows + 1);
        std::vector<cluster::Merge> merges;
        for (size_t i = 0; i < endpoints.rows; ++i)
          merges.push_back({endpoints[i][0], endpoints[i][1], lengths.data()[i]});
        return run_linkage(execution, [&](Context&) { return merges; });
      },
      "execution"_a, "edges"_a, "lengths"_a);

  module.def(
      "build_spanning_tree",
      [](const ExecutionContext& execution, const py::object& data, neighbors::Metric metric) {
        const StoredMatrix rows(data);
        require(rows.row_count > 1, "rows must contain at least 2 rows");
        return to_numpy(execution.run([&](Context& context) {
          return cluster::build_spanning_tree(context, rows.input, metric);
        }));
      },
      "execution"_a, "rows"_a, "metric"_a);

  module.def(
      "build_spatial_spanning_tree",
      [](const ExecutionContext& execution, const NumPy<double>& data) {
        const MatrixView<const double> rows = as_matrix(data);
        require(rows.rows > 1 && rows.columns > 0 && rows.columns <= cluster::kMaxSpatialDimensions,
                "rows must have at least 2 rows and 1 to 5 columns");
        require(std::ranges::all_of(as_span(data), [](double x) { return std::abs(x) < 1e100; }),
                "rows must have magnitudes below 1e100");
        auto tree = execution.run(
            [&](Context& context) { return cluster::build_spatial_spanning_tree(context, rows); });
        return py::make_tuple(to_numpy(std::move(tree.endpoints)),
                              to_numpy(std::move(tree.lengths)));
      },
      "execution"_a, "rows"_a);
}

}  // namespace

void bind_cluster(py::module_& module) {
  bind_kmeans(module);
  bind_communities(module);
  bind_hierarchies(module);

  module.def(
      "compute_graph_eigenvectors",
      [](const ExecutionContext& execution, const GraphArrays& transitions, size_t vector_count,
         std::uint64_t seed) {
        const SparseView graph = as_graph(transitions);
        const linalg::SpectrumOptions options{round_up(vector_count + 4 + vector_count / 5, kLanes),
                                              vector_count, 40, 300, 0.99999};
        return to_numpy(execution.run([&](Context& context) {
          return compute_graph_eigenvectors(context, graph, options, Random(seed));
        }));
      },
      "execution"_a, "transitions"_a, "vector_count"_a, "seed"_a);

  module.def(
      "refine_cut",
      [](const ExecutionContext& execution, const GraphArrays& weights, int cut,
         size_t cluster_count, const NumPy<Index>& initial_labels) {
        const SparseView graph = as_graph(weights);
        require(size_t(initial_labels.size()) == graph.rows(),
                "labels must have one entry per vertex of weights");
        require_indices_below(as_span(initial_labels), cluster_count);
        Array<Index> labels = make_copy(as_span(initial_labels));
        execution.run([&](Context& context) {
          refine_cut(context, graph, cluster::Cut{cut}, cluster_count, labels);
        });
        return to_numpy(std::move(labels));
      },
      "execution"_a, "weights"_a, "cut"_a, "cluster_count"_a, "labels"_a);

  module.def(
      "find_minimum_cut",
      [](const ExecutionContext& execution, const py::tuple& weights) {
        const InputMatrix graph(weights);
        require(graph.row_count == graph.columns && graph.row_count > 1,
                "weights must be a square matrix with at least 2 rows");
        return to_numpy(execution.run([&](Context& context) {
          return cluster::find_minimum_cut(context, std::get<1>(graph.input));
        }));
      },
      "execution"_a, "weights"_a);
}

}  // namespace nearfield::bindings
