#include "text/weights.hpp"

#include <stdexcept>

namespace nearfield::text {
namespace {

[[noreturn]] void throw_divergence_error() { throw std::overflow_error("training diverged"); }

}  // namespace

ShardBuffer::ShardBuffer(MatrixView<float> table, bool copies_rows) : table_(table) {
  if (!copies_rows) return;
  slots_ = Array<Index>(table.rows, -1);
  written_rows_ = Array<Index>(table.rows);
  copies_ = Matrix<float>(table.rows, table.columns);
}

void ShardBuffer::reset() {
  for (const Index row : written_rows()) slots_[row] = -1;
  copy_count_ = 0;
}

WeightTable::WeightTable(size_t row_count, size_t dimension_count, size_t shard_count)
    : dimension_count(dimension_count),
      values(row_count, round_up(dimension_count, kLanes)),
      writer_masks(row_count, 0) {
  for (size_t shard = 0; shard < shard_count; ++shard) {
    shard_buffers.emplace_back(values, shard_count > 1);
  }
}

void WeightTable::initialize(Context& context, MatrixView<const float> initial_values,
                             std::span<const Index> initial_rows, float bound, std::uint64_t seed) {
  parallel_for(context, values.rows, 8 * compute_grain(values.columns), [&](Chunk chunk) {
    std::fill(values[chunk.begin], values[chunk.end], 0.0f);
    for (size_t row = chunk.begin; row < chunk.end; ++row) {
      if (row < initial_rows.size() && initial_rows[row] >= 0) {
        std::copy_n(initial_values[initial_rows[row]], dimension_count, values[row]);
      } else if (bound > 0) {
        Random random(seed, ~std::uint64_t{0}, row);
        std::generate_n(values[row], dimension_count,
                        [&] { return bound * (2 * random.uniform() - 1); });
      }
    }
  });
}

Matrix<float> WeightTable::release_values(Context& context) && {
  constexpr float kMaxMagnitude = 1e15f;  // dot products of smaller values are finite
  shard_buffers.clear();
  for (size_t row = 0; row < values.rows; ++row) {
    int is_valid = 1;
    for (size_t column = 0; column < dimension_count; ++column) {
      is_valid &= std::abs(values[row][column]) < kMaxMagnitude;
    }
    if (!is_valid) throw_divergence_error();
    std::memmove(values[0] + row * dimension_count, values[row], dimension_count * sizeof(float));
    if (row % 4096 == 0) context.progress.poll();
  }
  values.columns = dimension_count;
  return std::move(values);
}

double compute_mean_loss(std::span<const LossSum> shard_losses) {
  LossSum sum;
  for (const LossSum& shard_loss : shard_losses) sum += shard_loss;
  if (!std::isfinite(sum.total)) throw_divergence_error();
  return sum.total / std::max(1.0, sum.prediction_count);
}

}  // namespace nearfield::text
