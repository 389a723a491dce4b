#include "cluster/rows.hpp"

#include <numeric>

#include "linalg/distances.hpp"

namespace nearfield::cluster {
namespace {

using linalg::PointBlocks;
using linalg::SparseInput;

template <class T>
class DenseRows final : public Rows {
 public:
  explicit DenseRows(MatrixView<const T> values) : values_(values) {
    row_count = values.rows, values_per_row = column_count = values.columns;
  }

  std::unique_ptr<CenterBlocks> make_center_blocks(size_t center_count) const override {
    return std::make_unique<Blocks>(values_, center_count);
  }

  void add_scaled_row(size_t row, double weight, double* sum) const override {
    const T* const values = values_[row];
    for (size_t j = 0; j < values_.columns; ++j) sum[j] += weight * values[j];
  }

 private:
  struct Blocks final : CenterBlocks {
    Blocks(MatrixView<const T> values, size_t center_count)
        : values(values), points(center_count, values.columns) {}

    void set(size_t slot, const double* center) override { points.set(slot, center); }

    void compute_distances(std::span<const Index> row_indices, size_t block,
                           double* out) const override {
      constexpr size_t kRowsPerBatch = 32;
      const T* rows[kRowsPerBatch];
      T scores[kRowsPerBatch * kLanes];
      for (size_t first = 0; first < row_indices.size(); first += kRowsPerBatch) {
        const size_t batch_size = std::min(kRowsPerBatch, row_indices.size() - first);
        for (size_t i = 0; i < batch_size; ++i) rows[i] = values[row_indices[first + i]];
        linalg::score_blocks(linalg::DistanceJob<T>{
            {rows, batch_size}, points, block, block + 1, {scores, batch_size, kLanes}});
        std::copy_n(scores, batch_size * kLanes, out + first * kLanes);
      }
    }

    MatrixView<const T> values;
    PointBlocks<T> points;
  };

  MatrixView<const T> values_;
};

class SparseRows final : public Rows {
 public:
  explicit SparseRows(const SparseInput& input) : input_(input), squared_norms_(input.rows()) {
    row_count = input.rows(), column_count = input.columns,
    values_per_row = 1 + input.offsets.back() / row_count;
    for (size_t row = 0; row < row_count; ++row) {
      const double* const begin = input.values + input.offsets[row];
      const double* const end = input.values + input.offsets[row + 1];
      squared_norms_[row] = std::inner_product(begin, end, begin, 0.0);
    }
  }

  std::unique_ptr<CenterBlocks> make_center_blocks(size_t center_count) const override {
    return std::make_unique<Blocks>(*this, center_count);
  }

  void add_scaled_row(size_t row, double weight, double* sum) const override {
    for (Offset entry = input_.offsets[row]; entry < input_.offsets[row + 1]; ++entry) {
      sum[input_.indices[entry]] += weight * input_.values[entry];
    }
  }

 private:
  struct Blocks final : CenterBlocks {
    Blocks(const SparseRows& rows, size_t center_count)
        : rows(rows),
          points(center_count, rows.column_count),
          squared_norms(round_up(center_count, kLanes)) {}

    void set(size_t slot, const double* center) override {
      points.set(slot, center);
      squared_norms[slot] = std::transform_reduce(center, center + rows.column_count, center, 0.0);
    }

    void compute_distances(std::span<const Index> row_indices, size_t block,
                           double* out) const override {
      for (const Index row : row_indices) {
        linalg::compute_sparse_dots(rows.input_, row, points.block(block), out);
        for (size_t lane = 0; lane < kLanes; ++lane, ++out) {
          const double norm_sum = rows.squared_norms_[row] + squared_norms[block * kLanes + lane];
          *out = norm_sum - 2 * *out > 1e-15 * norm_sum ? norm_sum - 2 * *out
                                                        : 0;  // else a rounding error
        }
      }
    }

    const SparseRows& rows;
    PointBlocks<double> points;
    std::vector<double> squared_norms;
  };

  SparseInput input_;
  Array<double> squared_norms_;
};

}  // namespace

std::unique_ptr<Rows> make_rows(const linalg::Input& input) {
  if (const auto* sparse = std::get_if<SparseInput>(&input))
    return std::make_unique<SparseRows>(*sparse);
  return std::visit(
      []<class T>(MatrixView<const T> values) -> std::unique_ptr<Rows> {
        return std::make_unique<DenseRows<T>>(values);
      },
      std::get<linalg::DenseInput>(input));
}

Matrix<double> compute_squared_distances(Context& context, const Rows& rows,
                                         std::span<const Index> row_indices,
                                         MatrixView<const double> centers) {
  const std::unique_ptr<CenterBlocks> blocks = rows.make_center_blocks(centers.rows);
  for (size_t center = 0; center < centers.rows; ++center) blocks->set(center, centers[center]);
  Matrix<double> distances(row_indices.size(), centers.rows);
  parallel_for(context, row_indices.size(), 256, [&](Chunk chunk) {
    const std::span<const Index> chunk_rows =
        row_indices.subspan(chunk.begin, chunk.end - chunk.begin);
    Matrix<double> scores(chunk_rows.size(), kLanes);
    for (size_t first = 0; first < centers.rows; first += kLanes) {
      blocks->compute_distances(chunk_rows, first / kLanes, scores[0]);
      for (size_t i = 0; i < chunk_rows.size(); ++i) {
        std::copy_n(scores[i], std::min(kLanes, centers.rows - first),
                    distances[chunk.begin + i] + first);
      }
    }
  });
  return distances;
}

}  // namespace nearfield::cluster
