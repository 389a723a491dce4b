#include "bindings/convert.hpp"
#include "manifold/largevis.hpp"
#include "manifold/out_of_sample.hpp"
#include "manifold/perplexity.hpp"
#include "manifold/spectral.hpp"
#include "manifold/tsne.hpp"

namespace nearfield::bindings {
namespace {

using namespace manifold;

MatrixView<const float> as_embedding(const NumPy<float>& array, size_t vertex_count,
                                     size_t max_dimensions = 3) {
  const MatrixView<const float> embedding_view = as_matrix(array);
  require(embedding_view.rows == vertex_count && embedding_view.columns <= max_dimensions,
          "the embedding must have one row per vertex of weights, and at most 3 columns "
          "(16 for LargeVis)");
  return embedding_view;
}

}  // namespace

void bind_manifold(py::module_& module) {
  using namespace py::literals;
  module.def(
      "compute_conditional_affinities",
      [](const ExecutionContext& execution, const GraphArrays& distances, double perplexity) {
        const auto& [offsets, indices, values] = distances;
        require_sparse(offsets, indices, values, std::numeric_limits<Index>::max() - 3);
        const SparseView graph{as_span(offsets), indices.data(), values.data()};
        require(perplexity > 0, "perplexity must be positive");
        return to_numpy(execution.run([&](Context& context) {
          return compute_conditional_affinities(context, graph, perplexity);
        }));
      },
      "execution"_a, "distances"_a, "perplexity"_a);

  module.def(
      "compute_spectral_layout",
      [](const ExecutionContext& execution, const GraphArrays& weights, size_t dimensions,
         std::uint64_t seed) {
        const SparseView graph = as_graph(weights);
        require(dimensions > 0 && dimensions < kLanes, "dimensions must be between 1 and 15");
        return to_numpy(execution.run([&](Context& context) {
          return compute_spectral_layout(context, graph, dimensions, seed);
        }));
      },
      "execution"_a, "weights"_a, "dimensions"_a, "seed"_a);

  py::class_<PairProbabilities>(module, "PairProbabilities")
      .def(py::init([](const ExecutionContext& execution, const GraphArrays& weights,
                       float min_weight, std::uint64_t seed) {
             const SparseView graph = as_graph(weights);
             return execution.run([&](Context& context) {
               return compute_pair_probabilities(context, graph, {min_weight, seed});
             });
           }),
           "execution"_a, "weights"_a, "min_weight"_a = 0, "seed"_a = 0);

  // Leaves `pairs` empty.
  module.def(
      "run_largevis",
      [](const ExecutionContext& execution, PairProbabilities& pairs, const NumPy<float>& init,
         size_t samples_per_row, size_t negatives_per_edge, float gamma, float learning_rate,
         std::uint64_t seed) {
        const MatrixView<const float> embedding_view =
            as_embedding(init, pairs.vertex_count(), kMaxDimensions);
        const LargeVisOptions options{samples_per_row, negatives_per_edge, gamma, learning_rate,
                                      seed};
        return to_numpy(execution.run([&](Context& context) {
          return run_largevis(context, std::move(pairs), embedding_view, options);
        }));
      },
      "execution"_a, "pairs"_a, "init"_a, py::kw_only(), "samples_per_row"_a,
      "negatives_per_edge"_a, "gamma"_a, "learning_rate"_a, "seed"_a);

  module.def(
      "embed_new_rows",
      [](const ExecutionContext& execution, const NumPy<float>& embedding,
         const NumPy<Index>& neighbors, const NumPy<float>& weights) {
        const MatrixView<const float> embedding_view = as_matrix(embedding),
                                      weight_view = as_matrix(weights);
        const MatrixView<const Index> neighbor_view = as_matrix(neighbors);
        require(
            neighbor_view.rows == weight_view.rows && neighbor_view.columns == weight_view.columns,
            "weights and neighbors must have the same shape");
        require_indices_below(as_span(neighbors), embedding_view.rows);
        return to_numpy(execution.run([&](Context& context) {
          return embed_new_rows(context, embedding_view, neighbor_view, weight_view);
        }));
      },
      "execution"_a, "embedding"_a, "neighbors"_a, "weights"_a);

  module.def(
      "run_tsne",
      [](const ExecutionContext& execution, const PairProbabilities& pairs,
         const std::optional<GraphArrays>& weights, const NumPy<float>& init, size_t iterations,
         float early_exaggeration, std::optional<float> learning_rate, std::optional<float> angle,
         size_t max_iterations_without_progress, double min_gradient_norm) {
        const auto graph = weights ? std::optional(as_graph(*weights)) : std::nullopt;
        require(!graph || graph->rows() == pairs.vertex_count(),
                "weights and pairs must have the same vertex count");
        const MatrixView<const float> embedding_view = as_embedding(init, pairs.vertex_count());
        const TsneOptions options{iterations,
                                  early_exaggeration,
                                  learning_rate,
                                  angle,
                                  max_iterations_without_progress,
                                  min_gradient_norm};
        TsneResult result = execution.run([&](Context& context) {
          return run_tsne(context, pairs, graph, embedding_view, options);
        });
        return py::make_tuple(to_numpy(std::move(result.embedding)), result.divergence,
                              result.iterations);
      },
      "execution"_a, "pairs"_a, "weights"_a, "init"_a, py::kw_only(), "iterations"_a,
      "early_exaggeration"_a, "learning_rate"_a, "angle"_a, "max_iterations_without_progress"_a,
      "min_gradient_norm"_a);

  module.def(
      "compute_tsne_gradient",
      [](const ExecutionContext& execution, const GraphArrays& weights,
         const NumPy<float>& embedding, std::optional<float> angle) {
        const SparseView graph = as_graph(weights);
        const MatrixView<const float> embedding_view = as_embedding(embedding, graph.rows());
        TsneResult result = execution.run([&](Context& context) {
          return compute_tsne_gradient(context, graph, embedding_view, angle);
        });
        return py::make_tuple(result.divergence, to_numpy(std::move(result.embedding)));
      },
      "execution"_a, "weights"_a, "embedding"_a, "angle"_a);
}

}  // namespace nearfield::bindings
