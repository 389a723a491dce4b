#include "semi_supervised/spreading.hpp"

#include "linalg/products.hpp"
#include "structures/sparse_graph.hpp"

namespace nearfield::semi_supervised {
namespace {

// One value per column of the current block.
struct LaneValues : std::array<double, kLanes> {
  LaneValues& operator+=(const LaneValues& other) {
    for (size_t j = 0; j < kLanes; ++j) (*this)[j] += other[j];
    return *this;
  }
};

std::array<float, kLanes> compute_ratios(const LaneValues& numerators,
                                         const LaneValues& denominators) {
  std::array<float, kLanes> result;
  for (size_t j = 0; j < kLanes; ++j)
    result[j] = denominators[j] > 1e-30 ? float(numerators[j] / denominators[j]) : 0;
  return result;
}

// Solves for kLanes columns. `residual` holds the seeds on entry. Returns the iteration count.
size_t solve_block(Context& context, SparseView transitions, float alpha, size_t max_iterations,
                   double tolerance, MatrixView<float> residual, MatrixView<float> scores) {
  const size_t row_count = transitions.rows(),
               grain = std::min<size_t>(512, transitions.compute_row_grain(1 << 14));
  Matrix<float> direction(row_count, kLanes, 0.0f), product(row_count, kLanes);
  // Calls step(offset, column) for each element of a chunk, and sums the results by column.
  const auto reduce_chunk = [](Chunk chunk, auto step) {
    float sums[kLanes] = {};
    for (size_t row = chunk.begin; row < chunk.end; ++row) {
      for (size_t j = 0; j < kLanes; ++j) sums[j] += step(row * kLanes + j, j);
    }
    LaneValues float64_sums;
    std::copy_n(sums, kLanes, float64_sums.begin());
    return float64_sums;
  };
  float* __restrict const r = residual.data, * __restrict const x = scores.data;
  float* __restrict const p = direction[0], * __restrict const q = product[0];
  const LaneValues initial_squared_norms =
      parallel_sum(context, row_count, grain, [&](Chunk chunk) {
        return reduce_chunk(chunk, [=](size_t offset, size_t) { return r[offset] * r[offset]; });
      });
  LaneValues squared_norms = initial_squared_norms, previous_squared_norms{};
  for (size_t iteration = 1;; ++iteration) {
    parallel_for(context, row_count, grain,
                 [&, beta = compute_ratios(squared_norms, previous_squared_norms)](Chunk chunk) {
                   reduce_chunk(chunk, [=](size_t offset, size_t j) {
                     return p[offset] = r[offset] + beta[j] * p[offset];
                   });
                 });
    const LaneValues curvature = parallel_sum(context, row_count, grain, [&](Chunk chunk) {
      linalg::multiply_sparse(transitions, chunk.begin, direction,
                              product.view().slice(chunk.begin, chunk.end));
      return reduce_chunk(chunk, [=](size_t offset, size_t) {
        return p[offset] * (q[offset] = p[offset] - alpha * q[offset]);
      });
    });
    previous_squared_norms = squared_norms;
    squared_norms = parallel_sum(context, row_count, grain,
                                 [&, step = compute_ratios(squared_norms, curvature)](Chunk chunk) {
                                   return reduce_chunk(chunk, [=](size_t offset, size_t j) {
                                     x[offset] += step[j] * p[offset],
                                         r[offset] -= step[j] * q[offset];
                                     return r[offset] * r[offset];
                                   });
                                 });
    bool converged = true;
    for (size_t j = 0; j < kLanes; ++j)
      converged &= squared_norms[j] <= tolerance * tolerance * initial_squared_norms[j];
    if (converged || iteration >= max_iterations) return iteration;
  }
}

}  // namespace

SpreadingResult spread_labels(Context& context, SparseView transitions,
                              MatrixView<const float> seeds, float alpha, size_t max_iterations,
                              double tolerance) {
  const Array<Index> order = structures::compute_locality_order(context, transitions);
  const Sparse reordered = structures::permute_vertices(context, transitions, order);
  SpreadingResult result{Matrix<float>(seeds.rows, seeds.columns), 0};
  for (size_t first = 0; first < seeds.columns; first += kLanes) {
    Matrix<float> residual(seeds.rows, kLanes), scores(seeds.rows, kLanes, 0.0f);
    for (size_t i = 0; i < order.size(); ++i)
      std::copy_n(seeds[order[i]] + first, kLanes, residual[i]);
    const size_t iteration_count =
        solve_block(context, reordered.view(), alpha, max_iterations, tolerance, residual, scores);
    result.iteration_count = std::max(result.iteration_count, iteration_count);
    for (size_t i = 0; i < order.size(); ++i)
      std::copy_n(scores[i], kLanes, result.scores[order[i]] + first);
    context.progress.report("propagation", double(first + kLanes) / seeds.columns);
  }
  return result;
}

}  // namespace nearfield::semi_supervised
