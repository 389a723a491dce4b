#include <pybind11/native_enum.h>

#include "bindings/convert.hpp"
#include "neighbors/precomputed.hpp"
#include "neighbors/query_index.hpp"

namespace nearfield::bindings {
namespace {

using namespace neighbors;
using namespace py::literals;

void validate_neighbor_count(size_t k, size_t max_count) {
  if (k > 0 && k <= max_count) return;
  throw std::invalid_argument("k must be from 1 to " + std::to_string(max_count) + "; got " +
                              std::to_string(k));
}

py::tuple to_tuple(Graph&& graph) {
  const py::object distances = graph.float64_distances.rows > 0
                                   ? py::object(to_numpy(std::move(graph.float64_distances)))
                                   : py::object(to_numpy(std::move(graph.distances)));
  return py::make_tuple(to_numpy(std::move(graph.indices)), distances, graph.unit,
                        graph.sampled_recall);
}

// Converts to scikit-learn's dtypes here, because NumPy is slower at that for a single row.
py::tuple to_tuple(const QueryIndex::QueryResult& result) {
  const Graph& graph = result.graph;
  NumPy<double> distances({graph.indices.rows, graph.indices.columns});
  NumPy<py::ssize_t> indices({graph.indices.rows, graph.indices.columns});
  std::transform(graph.distances.values.begin(), graph.distances.values.end(),
                 distances.mutable_data(), [&](float distance) { return distance * graph.unit; });
  std::ranges::copy(graph.float64_distances.values, distances.mutable_data());
  std::copy(graph.indices.values.begin(), graph.indices.values.end(), indices.mutable_data());
  NumPy<Index> equal_rows(result.equal_rows.size());
  std::copy(result.equal_rows.begin(), result.equal_rows.end(), equal_rows.mutable_data());
  return py::make_tuple(distances, indices, equal_rows);
}

using LayerArrays = std::tuple<NumPy<Index>, std::vector<NumPy<Index>>, NumPy<Index>>;

Layers copy_layers(const LayerArrays& arrays) {
  const auto& [order, link_arrays, cell_offsets] = arrays;
  Layers layers{make_copy(as_span(order)), {}, make_copy(as_span(cell_offsets))};
  for (const NumPy<Index>& array : link_arrays) {
    const MatrixView<const Index> links = as_matrix(array);
    std::copy_n(links.data, array.size(), layers.links.emplace_back(links.rows, links.columns)[0]);
  }
  return layers;
}

using Checksums = NumPy<std::uint32_t>;

linalg::StoredRows attach_checksums(const StoredMatrix& rows, const Checksums& checksums) {
  linalg::StoredRows dense = rows.dense();
  dense.set_checksums(require_size(checksums, rows.row_count));
  return dense;
}

void bind_checksums(py::module_& module) {
  module.def(
      "compute_row_checksums",
      [](const ExecutionContext& execution, py::object data) {
        const StoredMatrix rows(std::move(data));
        return to_numpy(execution.run(
            [&](Context& context) { return rows.dense().compute_checksums(context); }));
      },
      "execution"_a, "rows"_a);

  module.def(
      "verify_row_checksums",
      [](const ExecutionContext& execution, py::object data, const Checksums& checksums) {
        const StoredMatrix rows(std::move(data));
        const linalg::StoredRows dense = attach_checksums(rows, checksums);
        execution.run([&](Context& context) {
          parallel_for(context, dense.rows(), compute_grain(dense.columns()), [&](Chunk chunk) {
            for (size_t row = chunk.begin; row < chunk.end; ++row) dense.verify_row(row);
          });
        });
      },
      "execution"_a, "rows"_a, "checksums"_a);
}

struct OwningIndex {
  StoredMatrix rows;
  std::optional<Checksums> checksums;
  QueryIndex index;
};

void bind_index(py::module_& module) {
  py::class_<OwningIndex>(module, "QueryIndex")
      .def(py::init([](const ExecutionContext& execution, py::object data, Metric metric,
                       double target_recall, std::uint64_t seed,
                       const std::optional<LayerArrays>& saved_layers,
                       const std::optional<Checksums>& checksums) {
             StoredMatrix rows(std::move(data));
             if (checksums) rows.input = attach_checksums(rows, *checksums);
             auto layers = saved_layers ? std::optional(copy_layers(*saved_layers)) : std::nullopt;
             return OwningIndex{rows, checksums, execution.run([&](Context& context) {
                                  return QueryIndex(context, rows.input, metric, target_recall,
                                                    seed, std::move(layers));
                                })};
           }),
           "execution"_a, "rows"_a, "metric"_a, "target_recall"_a, "seed"_a, "layers"_a,
           "checksums"_a = py::none())
      .def("get_layers",
           [](const OwningIndex& self) {
             const Layers& layers = self.index.layers();
             LayerArrays arrays{to_numpy(make_copy<Index>(layers.order)),
                                {},
                                to_numpy(make_copy<Index>(layers.cell_offsets))};
             for (const Matrix<Index>& links : layers.links) {
               std::get<1>(arrays).push_back(
                   to_numpy(make_copy<Index>(links.values), {links.rows, links.columns}));
             }
             return arrays;
           })
      .def(
          "calibrate_beam_width",
          [](const OwningIndex& self, const ExecutionContext& execution, size_t k,
             double target_recall, std::uint64_t seed) {
            require(k > 0, "k must be at least 1; got 0");
            return execution.run([&](Context& context) {
              return self.index.calibrate_beam_width(context, {k, target_recall, seed});
            });
          },
          "execution"_a, "k"_a, "target_recall"_a, "seed"_a)
      .def(
          "query",
          [](const OwningIndex& self, const ExecutionContext& execution, py::object data, size_t k,
             size_t beam_width, bool float64_distances) {
            const StoredMatrix rows(std::move(data));
            require(
                rows.columns == self.rows.columns && rows.input.index() == self.rows.input.index(),
                "rows must have the format and the column count of the fitted rows");
            validate_neighbor_count(k, self.rows.row_count);
            require(
                beam_width == 0 || (beam_width >= k && beam_width <= self.rows.row_count &&
                                    !self.index.layers().links.empty()),
                "beam_width must be 0, or from k to the fitted row count if the index has links");
            const auto result = execution.run([&](Context& context) {
              return self.index.query(context, rows.input, k, beam_width, float64_distances);
            });
            return to_tuple(result);
          },
          "execution"_a, "rows"_a, "k"_a, "beam_width"_a, "float64_distances"_a = false);
}

}  // namespace

void bind_neighbors(py::module_& module) {
  py::native_enum<Metric>(module, "Metric", "enum.Enum")
      .value("euclidean", Metric::euclidean)
      .value("cosine", Metric::cosine)
      .value("manhattan", Metric::manhattan)
      .value("correlation", Metric::correlation)
      .finalize();
  bind_checksums(module);
  bind_index(module);

  module.def(
      "build_knn_graph",
      [](const ExecutionContext& execution, py::object data, Metric metric, size_t k,
         double target_recall, std::uint64_t seed, bool float64_distances) {
        const StoredMatrix rows(std::move(data));
        validate_neighbor_count(k, rows.row_count - 1);
        return to_tuple(execution.run([&](Context& context) {
          return build_knn_graph(context, rows.input, metric, {k, target_recall, seed},
                                 float64_distances);
        }));
      },
      "execution"_a, "rows"_a, "metric"_a, "k"_a, "target_recall"_a, "seed"_a,
      "float64_distances"_a = false);

  module.def(
      "widen_knn_graph",
      [](const ExecutionContext& execution, py::object data, Metric metric,
         const NumPy<Index>& indices, size_t k, double target_recall, std::uint64_t seed) {
        const StoredMatrix rows(std::move(data));
        const MatrixView<const Index> edges = as_matrix(indices);
        require(edges.rows == rows.row_count, "indices and rows must have the same row count");
        validate_neighbor_count(k, rows.row_count - 1);
        return to_tuple(execution.run([&](Context& context) {
          return widen_knn_graph(context, rows.input, metric, edges, {k, target_recall, seed});
        }));
      },
      "execution"_a, "rows"_a, "metric"_a, "indices"_a, "k"_a, "target_recall"_a, "seed"_a);

  module.def(
      "find_sample_neighbors",
      [](const ExecutionContext& execution, py::object data, Metric metric,
         const NumPy<Index>& queries, size_t k) {
        const StoredMatrix rows(std::move(data));
        const std::span<const Index> query_points = as_span(queries);
        validate_neighbor_count(k, rows.row_count - 1);
        require_indices_below(query_points, rows.row_count);
        return to_tuple(execution.run([&](Context& context) {
          return find_sample_neighbors(context, rows.input, metric, query_points, k);
        }));
      },
      "execution"_a, "rows"_a, "metric"_a, "queries"_a, "k"_a);

  module.def(
      "select_precomputed_neighbors",
      [](const ExecutionContext& execution, py::object data, size_t k) {
        const InputMatrix rows(std::move(data));
        require(rows.row_count == rows.columns, "distances must be a square matrix");
        validate_neighbor_count(k, rows.row_count - 1);
        const auto distances = std::get<linalg::DenseInput>(rows.input);
        return to_tuple(execution.run(
            [&](Context& context) { return select_precomputed_neighbors(context, distances, k); }));
      },
      "execution"_a, "distances"_a, "k"_a);

  module.def(
      "compute_principal_scores",
      [](const ExecutionContext& execution, py::object data, Metric metric, std::uint64_t seed) {
        const StoredMatrix rows(std::move(data));
        return to_numpy(execution.run([&](Context& context) {
          return make_points(context, rows.input, metric)
              ->compute_principal_scores(context, {}, Random(seed));
        }));
      },
      "execution"_a, "rows"_a, "metric"_a, "seed"_a);
}

}  // namespace nearfield::bindings
