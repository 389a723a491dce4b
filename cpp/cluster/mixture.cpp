#include "cluster/mixture.hpp"

#include <cmath>

#include "linalg/distances.hpp"
#include "linalg/row_blocks.hpp"

namespace nearfield::cluster {
namespace {

constexpr double kMinLogResponsibility = -30;  // lower responsibilities are rounded to 0

template <class T>
std::vector<T> pack_strips(const double* factor, size_t column_count) {
  std::vector<T> strips;
  for (size_t first_column = 0; first_column < column_count; first_column += kStripWidth) {
    for (size_t i = 0; i < std::min(column_count, first_column + kStripWidth); ++i) {
      for (size_t j = first_column; j < first_column + kStripWidth; ++j) {
        strips.push_back(j < column_count && i <= j ? static_cast<T>(factor[i * column_count + j])
                                                    : 0);
      }
    }
  }
  return strips;
}

template <class T>
Posterior compute_typed_posterior(Context& context, MatrixView<const T> rows,
                                  const Gaussians& gaussians) {
  constexpr size_t kGrain = 8 * kLanes;
  const size_t component_count = gaussians.means.rows, column_count = rows.columns;
  std::vector<std::vector<T>> means, factors;
  for (size_t component = 0; component < component_count; ++component) {
    const double* const factor = gaussians.factors[component];
    means.emplace_back(gaussians.means[component], gaussians.means[component] + column_count);
    factors.push_back(gaussians.is_diagonal() ? std::vector<T>(factor, factor + column_count)
                                              : pack_strips<T>(factor, column_count));
  }
  Posterior result{Array<double>(rows.rows), Matrix<double>(component_count, rows.rows)};
  parallel_for(context, rows.rows, kGrain, [&](Chunk chunk) {
    const size_t row_count = chunk.end - chunk.begin;
    linalg::PointBlocks<T> blocks(row_count, column_count);
    for (size_t i = 0; i < row_count; ++i) blocks.set(i, rows[chunk.begin + i]);
    Array<T> residuals(column_count * kLanes);
    Matrix<double> log_weights(component_count, kGrain);
    double max_logs[kGrain], totals[kGrain] = {};
    std::fill_n(max_logs, row_count, -1e300);
    for (size_t component = 0; component < component_count; ++component) {
      double* const component_logs = log_weights[component];
      compute_mahalanobis(MahalanobisJob<T>{
          blocks.block(0), blocks.blocks(), column_count, means[component].data(),
          factors[component].data(), gaussians.is_diagonal(), residuals.data(), component_logs});
      for (size_t i = 0; i < row_count; ++i) {
        component_logs[i] =
            gaussians.log_scales[component] -
            0.5 * (component_logs[i] < 1e300 ? component_logs[i] : 1e300);  // also clamps NaN
        max_logs[i] = component_logs[i] > max_logs[i] ? component_logs[i] : max_logs[i];
      }
      context.checkpoint(chunk.worker);
    }
    for (size_t component = 0; component < component_count; ++component) {
      for (size_t i = 0; i < row_count; ++i) {
        const double log_ratio = log_weights[component][i] - max_logs[i];
        totals[i] += log_weights[component][i] =
            log_ratio < kMinLogResponsibility ? 0 : std::exp(log_ratio);
      }
    }
    for (size_t i = 0; i < row_count; ++i) {
      result.log_densities[chunk.begin + i] = max_logs[i] + std::log(totals[i]);
      totals[i] = 1 / totals[i];
    }
    for (size_t component = 0; component < component_count; ++component) {
      double* const out = result.responsibilities[component] + chunk.begin;
      for (size_t i = 0; i < row_count; ++i) out[i] = log_weights[component][i] * totals[i];
    }
  });
  return result;
}

template <class T>
Moments compute_typed_moments(Context& context, MatrixView<const T> rows,
                              MatrixView<const double> weights, MatrixView<const double> means,
                              bool is_diagonal) {
  constexpr size_t kBatchSize = 64;
  const size_t component_count = means.rows, column_count = rows.columns,
               padded_width = round_up(column_count, kLanes);
  // A task is one row range of one component. The ranges create enough tasks for all threads.
  const size_t range_count =
      std::clamp<size_t>(ceil_div(32, component_count), 1, ceil_div(rows.rows, 4096));
  Moments partial_moments{
      Array<double>(component_count * range_count, 0.0),
      Matrix<double>(component_count * range_count, column_count, 0.0),
      Matrix<double>(component_count * range_count,
                     is_diagonal ? column_count : column_count * column_count, 0.0)};
  const size_t grain =
      rows.rows * column_count * component_count < 1 << 15 ? component_count * range_count : 1;
  const auto accumulate_task = [&](size_t task, size_t worker) {
    const size_t component = task % component_count, range = task / component_count;
    const double* __restrict const mean = means[component];
    double* __restrict const first = partial_moments.first[task], * __restrict const second =
                                                                      partial_moments.second[task];
    Matrix<double> batch(kBatchSize, padded_width, 0.0),
        sums(is_diagonal ? 0 : padded_width, padded_width, 0.0);
    std::vector<Index> members;
    for (size_t row = range * rows.rows / range_count; row < (range + 1) * rows.rows / range_count;
         ++row) {
      if (weights[component][row] > 0) members.push_back(Index(row));
    }
    double total = 0;
    for (size_t i = 0; i < members.size(); ++i) {
      if (i + 4 < members.size()) prefetch(rows[members[i + 4]], column_count);
      const T* const row = rows[members[i]];
      const double weight = weights[component][members[i]], sqrt_weight = std::sqrt(weight);
      double* __restrict const residuals = batch[i % kBatchSize];
      total += weight;
      for (size_t j = 0; j < column_count; ++j)
        first[j] += sqrt_weight * (residuals[j] = sqrt_weight * (row[j] - mean[j]));
      for (size_t j = 0; is_diagonal && j < column_count; ++j)
        second[j] += residuals[j] * residuals[j];
      if (i % kBatchSize + 1 < kBatchSize && i + 1 < members.size()) continue;
      if (!is_diagonal) linalg::add_outer_products(batch.view().slice(0, i % kBatchSize + 1), sums);
      context.checkpoint(worker);
    }
    partial_moments.weights[task] = total;
    for (size_t i = 0; !is_diagonal && i < column_count; ++i) {
      for (size_t j = 0; j < column_count; ++j)
        second[i * column_count + j] = sums[std::min(i, j)][std::max(i, j)];
    }
  };
  parallel_for(context, component_count * range_count, grain, [&](Chunk chunk) {
    for (size_t task = chunk.begin; task < chunk.end; ++task) accumulate_task(task, chunk.worker);
  });
  for (size_t task = component_count; task < component_count * range_count; ++task) {
    partial_moments.weights[task % component_count] += partial_moments.weights[task];
    for (Matrix<double>* sums : {&partial_moments.first, &partial_moments.second}) {
      for (size_t j = 0; j < sums->columns; ++j)
        (*sums)[task % component_count][j] += (*sums)[task][j];
    }
  }
  partial_moments.first.rows = partial_moments.second.rows = component_count;
  return {make_copy(std::span<const double>(partial_moments.weights.data(), component_count)),
          std::move(partial_moments.first), std::move(partial_moments.second)};
}

}  // namespace

Posterior compute_posterior(Context& context, linalg::DenseInput rows, const Gaussians& gaussians) {
  return std::visit([&](auto view) { return compute_typed_posterior(context, view, gaussians); },
                    rows);
}

Moments compute_moments(Context& context, linalg::DenseInput rows, MatrixView<const double> weights,
                        MatrixView<const double> means, bool is_diagonal) {
  return std::visit(
      [&](auto view) { return compute_typed_moments(context, view, weights, means, is_diagonal); },
      rows);
}

}  // namespace nearfield::cluster
