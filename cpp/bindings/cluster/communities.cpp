// Bindings for community detection.
#include "bindings/convert.hpp"
#include "cluster/leiden/leiden.hpp"
#include "cluster/leiden/steps.hpp"
#include "structures/symmetry.hpp"

namespace nearfield::bindings {
namespace {

SparseView as_positive_graph(const GraphArrays& arrays) {
  const SparseView graph = as_graph(arrays);
  int invalid_count = 0;
  for (const float weight : std::span(graph.values, graph.entries()))
    invalid_count |= !(weight >= 1e-35f) | !(weight <= 1e20f);
  require(!invalid_count, "weights must be from 1e-35 to 1e20");
  return graph;
}

py::tuple to_graph_arrays(Sparse&& graph) {
  const size_t entry_count = graph.view().entries();
  return py::make_tuple(to_numpy(std::move(graph.offsets)),
                        to_numpy(std::move(graph.indices), {entry_count}),
                        to_numpy(std::move(graph.values), {entry_count}));
}

}  // namespace

using namespace py::literals;

void bind_communities(py::module_& module) {
  module.def(
      "find_communities",
      [](const ExecutionContext& execution, const GraphArrays& weights, double resolution,
         size_t iteration_count, std::uint64_t seed) {
        const SparseView graph = as_positive_graph(weights);
        return to_numpy(execution.run([&](Context& context) {
          return cluster::find_communities(context, graph, {resolution, iteration_count, seed});
        }));
      },
      "execution"_a, "weights"_a, "resolution"_a, "iteration_count"_a, "seed"_a);

  module.def(
      "is_simple_undirected",
      [](const ExecutionContext& execution, const GraphArrays& weights) {
        const SparseView graph = as_graph(weights);
        return execution.run(
            [&](Context& context) { return structures::is_simple_undirected(context, graph); });
      },
      "execution"_a, "weights"_a);

  module.def(
      "aggregate_graph",
      [](const ExecutionContext& execution, const GraphArrays& weights, const NumPy<Index>& labels,
         size_t label_count) {
        const SparseView graph = as_positive_graph(weights);
        require_size(labels, graph.rows());
        require_indices_below(as_span(labels), std::min(label_count, graph.rows()));
        return to_graph_arrays(execution.run([&](Context& context) {
          return cluster::aggregate_graph(context, graph, as_span(labels), label_count);
        }));
      },
      "execution"_a, "weights"_a, "labels"_a, "label_count"_a);
}

}  // namespace nearfield::bindings
