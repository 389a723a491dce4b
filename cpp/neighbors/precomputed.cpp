#include "neighbors/precomputed.hpp"

#include <cmath>
#include <stdexcept>
#include <string>

namespace nearfield::neighbors {
namespace {

template <class T>
double find_max_distance(Context& context, MatrixView<const T> distances) {
  Array<double> row_maxima(distances.rows);
  parallel_for(context, distances.rows, compute_grain(distances.columns), [&](Chunk chunk) {
    for (size_t row = chunk.begin; row < chunk.end; ++row) {
      size_t negative_count = 0;
      for (size_t j = 0; j < distances.columns; ++j) negative_count += distances[row][j] < 0;
      row_maxima[row] =
          negative_count
              ? -1
              : linalg::compute_max_magnitude(std::span(distances[row], distances.columns));
    }
  });
  for (size_t row = 0; row < distances.rows; ++row) {
    if (row_maxima[row] >= 0 && std::isfinite(row_maxima[row])) continue;
    throw std::invalid_argument(
        "row " + std::to_string(row) +
        (row_maxima[row] < 0 ? " has a negative entry. Negative values in data cannot be distances"
                             : " contains NaN or infinity; every distance must be finite"));
  }
  return *std::max_element(row_maxima.begin(), row_maxima.end());
}

template <class T>
Graph select_nearest(Context& context, MatrixView<const T> distances, size_t k) {
  const size_t row_count = distances.rows;
  Graph graph{{row_count, k}, {row_count, k}};
  // A power of two that scales distances of any magnitude into the range of float32.
  graph.unit =
      std::ldexp(1.0, std::ilogb(std::max(find_max_distance(context, distances), 1e-280)) - 60);
  const double scale = 1 / graph.unit;
  PerWorker<TopKSelector> selectors(context);
  parallel_for(context, row_count, kLanes, [&](Chunk block) {
    TopKSelector& top_k = selectors.get(block, k);
    top_k.reset();
    for (size_t column = 0; column < row_count; ++column) {
      for (size_t row = block.begin; row < block.end; ++row) {
        const auto score = static_cast<float>(std::abs(distances[row][column]) * scale);
        if (row != column)
          top_k.push(row - block.begin, make_key(score, static_cast<Index>(column)));
      }
    }
    top_k.merge();
    for (size_t row = block.begin; row < block.end; ++row) {
      for (size_t rank = 0; rank < k; ++rank) {
        graph.indices[row][rank] = get_key_index(top_k.at(rank, row - block.begin));
        graph.distances[row][rank] = get_key_score(top_k.at(rank, row - block.begin));
      }
    }
  });
  return graph;
}

}  // namespace

Graph select_precomputed_neighbors(Context& context, linalg::DenseInput distances, size_t k) {
  return std::visit([&](auto view) { return select_nearest(context, view, k); }, distances);
}

}  // namespace nearfield::neighbors
