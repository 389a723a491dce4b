#include "linalg/distances.hpp"

#include "base/simd.hpp"

namespace nearfield::linalg {
NEARFIELD_KERNELS_BEGIN
namespace {

template <class T, size_t tile_rows, Score score>
inline void score_tile(const T* const* rows, const T* block, size_t columns, T* out,
                       size_t stride) {
  using Vector = NativeVector<T>;
  constexpr size_t kItemsPerVector = kBytes / sizeof(T),
                   kVectorsPerBlock = kLanes / kItemsPerVector;
  Vector sums[tile_rows][kVectorsPerBlock] = {};
  for (size_t j = 0; j < columns; ++j) {
    for (size_t v = 0; v < kVectorsPerBlock; ++v) {
      const Vector points =
          keep_in_register(load<Vector>(block + j * kLanes + v * kItemsPerVector));
      for (size_t i = 0; i < tile_rows; ++i) {
        const Vector difference = points - rows[i][j];
        if constexpr (score == Score::squared_distance) sums[i][v] += difference * difference;
        if constexpr (score == Score::manhattan) sums[i][v] += max(difference, -difference);
        if constexpr (score == Score::dot) sums[i][v] += points * rows[i][j];
      }
    }
  }
  for (size_t i = 0; i < tile_rows; ++i) {
    for (size_t v = 0; v < kVectorsPerBlock; ++v)
      store(out + i * stride + v * kItemsPerVector, sums[i][v]);
  }
}

template <class T, Score score>
void run_job(const DistanceJob<T>& job) {
  constexpr size_t kTileRows = 8 * kBytes / (kLanes * sizeof(T));  // 8 independent accumulators
  const size_t columns = job.points.columns(), stride = job.out.columns;
  for (size_t block = job.first_block; block < job.last_block; ++block) {
    const T* const points = job.points.block(block);
    T* const out = job.out.data + (block - job.first_block) * kLanes;
    size_t i = 0;
    for (; i + kTileRows <= job.rows.size(); i += kTileRows) {
      score_tile<T, kTileRows, score>(&job.rows[i], points, columns, out + i * stride, stride);
    }
    for (; i < job.rows.size(); ++i) {
      score_tile<T, 1, score>(&job.rows[i], points, columns, out + i * stride, stride);
    }
  }
}

}  // namespace

void score_blocks(const std::variant<DistanceJob<float>, DistanceJob<double>>& job) {
  if (const auto* float_job = std::get_if<0>(&job))
    return run_job<float, Score::squared_distance>(*float_job);
  const DistanceJob<double>& double_job = std::get<1>(job);
  if (double_job.score == Score::manhattan) return run_job<double, Score::manhattan>(double_job);
  if (double_job.score == Score::dot) return run_job<double, Score::dot>(double_job);
  run_job<double, Score::squared_distance>(double_job);
}

void compute_sparse_dots(const SparseInput& rows, size_t row, const double* block, double* out) {
  constexpr size_t kItemsPerVector = kBytes / sizeof(double),
                   kVectorsPerBlock = kLanes / kItemsPerVector;
  Doubles sums[kVectorsPerBlock] = {};
  for (Offset offset = rows.offsets[row]; offset < rows.offsets[row + 1]; ++offset) {
    const double* const points = block + size_t(rows.indices[offset]) * kLanes;
    for (size_t v = 0; v < kVectorsPerBlock; ++v)
      sums[v] += rows.values[offset] * load<Doubles>(points + v * kItemsPerVector);
  }
  for (size_t v = 0; v < kVectorsPerBlock; ++v) store(out + v * kItemsPerVector, sums[v]);
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(score_blocks)
NEARFIELD_EXPORT(compute_sparse_dots)
}  // namespace nearfield::linalg
