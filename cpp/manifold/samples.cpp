#include "manifold/samples.hpp"

#include <cmath>
#include <numeric>

namespace nearfield::manifold {
namespace {

float compute_degree(SparseView edges, size_t vertex) {
  const float* const weights = edges.values + edges.offsets[vertex];
  return static_cast<float>(
      std::reduce(weights, weights + edges.length(vertex), 0.0, std::plus<double>()));
}

// Returns degree^0.25. An isolated vertex is assigned the mean degree, so that it is still
// repelled.
Array<float> compute_importance_weights(Context& context, SparseView edges) {
  Array<float> importance_weights(round_up(edges.rows(), kLanes), 1.0f);
  parallel_for(context, edges.rows(), edges.compute_row_grain(1 << 16), [&](Chunk chunk) {
    for (size_t vertex = chunk.begin; vertex < chunk.end; ++vertex) {
      const float degree = compute_degree(edges, vertex) * static_cast<float>(edges.rows());
      if (degree > 0) importance_weights[vertex] = std::sqrt(std::sqrt(degree));
    }
  });
  return importance_weights;
}

Array<float> compute_cubes(std::span<const float> values) {
  Array<float> result(values.size());
  std::transform(values.begin(), values.end(), result.begin(), [](float x) { return x * x * x; });
  return result;
}

}  // namespace

// Systematic sampling: the samples are evenly spaced on the cumulative weights, so the slot count
// of each edge is within 1 of its expected value.
void EdgeSamples::draw(Context& context, SparseView edges, std::uint64_t seed) {
  // Near kSlotCount / golden ratio, so that any range of consecutive slots is representative.
  constexpr size_t kSlotStep = 39;
  parallel_for(context, table_.rows * kLanes, 32 * kLanes, [&](Chunk chunk) {
    for (size_t vertex = chunk.begin; vertex < chunk.end; ++vertex) {
      Index* const column = table_[vertex / kLanes] + vertex % kLanes;
      const size_t row = std::min(vertex, edges.rows() - 1), length = edges.length(row);
      if (length == 0) {
        for (size_t slot = 0; slot < kSlotCount; ++slot) {
          column[slot * kLanes] = static_cast<Index>(row);
        }
        continue;
      }
      Random random(seed, 0, vertex);
      const float* const weights = edges.values + edges.offsets[row];
      const double slots_per_weight =
          kSlotCount / std::max(double{compute_degree(edges, row)}, 1e-300);
      // Record the first slot of each edge; a running maximum then fills the slots without
      // branches.
      std::uint32_t edge_starts[kSlotCount + 2] = {};
      double cumulative_weight = random.uniform();
      for (std::uint32_t edge = 0; edge < length; ++edge) {
        edge_starts[std::min(static_cast<size_t>(static_cast<std::int32_t>(cumulative_weight)),
                             kSlotCount)] = edge;
        cumulative_weight += weights[edge] * slots_per_weight;
      }
      const Index* const neighbors = edges.indices + edges.offsets[row];
      const size_t shift = random.next_below(kSlotCount);
      std::uint32_t edge = 0;
      for (size_t i = 0; i < kSlotCount; ++i) {
        edge = std::max(edge, edge_starts[i]);
        column[(shift + i * kSlotStep) % kSlotCount * kLanes] = neighbors[edge];
      }
    }
  });
}

NegativeSamples::NegativeSamples(Context& context, SparseView edges, size_t stride)
    : importance_weights_(compute_importance_weights(context, edges)),
      sampler_(compute_cubes({importance_weights_.data(), edges.rows()})),
      pool_(stride + 1, kPoolStride) {}

void NegativeSamples::draw(MatrixView<const float> layout, Random& random) {
  Index vertices[kPoolSize];
  std::generate_n(vertices, kPoolSize, [&] { return sampler_(random); });
  for (size_t axis = 0; axis < layout.columns; ++axis) {
    std::transform(vertices, std::end(vertices), pool_[axis],
                   [=](Index vertex) { return layout[vertex][axis]; });
  }
  std::transform(vertices, std::end(vertices), pool_[layout.columns],
                 [&](Index vertex) { return importance_weights_[vertex]; });
}

}  // namespace nearfield::manifold
