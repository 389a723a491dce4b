#include "cluster/mixture.hpp"

#include "base/simd.hpp"

namespace nearfield::cluster {
NEARFIELD_KERNELS_BEGIN
namespace {

template <class T>
void compute_typed_mahalanobis(const MahalanobisJob<T>& job) {
  using Vector = NativeVector<T>;
  constexpr size_t kVectorWidth = kBytes / sizeof(T);
  // A register tile of 12 accumulators: kTileVectors vectors of rows by kTileColumns strip columns.
  constexpr size_t kTileVectors = std::min<size_t>(2, kLanes / kVectorWidth),
                   kTileColumns = kStripWidth / kTileVectors;
  const size_t column_count = job.column_count;
  for (size_t block = 0; block < job.block_count; ++block) {
    for (size_t lane = 0; lane < kLanes; lane += kTileVectors * kVectorWidth) {
      const T* const rows = job.blocks + block * column_count * kLanes + lane;
      Vector totals[kTileVectors] = {};
      for (size_t j = 0; j < column_count; ++j) {
        for (size_t v = 0; v < kTileVectors; ++v) {
          const Vector residual = load<Vector>(rows + j * kLanes + v * kVectorWidth) - job.mean[j];
          if (job.is_diagonal) {
            totals[v] += (residual * job.factor[j]) * (residual * job.factor[j]);
          } else {
            store(job.residuals + (j * kTileVectors + v) * kVectorWidth, residual);
          }
        }
      }
      const T* strip = job.factor;
      for (size_t first = 0; !job.is_diagonal && first < column_count; first += kStripWidth) {
        for (size_t tile = 0; tile < kStripWidth && first + tile < column_count;
             tile += kTileColumns) {
          Vector sums[kTileColumns][kTileVectors] = {};
          for (size_t i = 0, end = std::min(column_count, first + tile + kTileColumns); i < end;
               ++i) {
            Vector residuals[kTileVectors];
            for (size_t v = 0; v < kTileVectors; ++v)
              residuals[v] = load<Vector>(job.residuals + (i * kTileVectors + v) * kVectorWidth);
            for (size_t j = 0; j < kTileColumns; ++j) {
              for (size_t v = 0; v < kTileVectors; ++v)
                sums[j][v] += strip[i * kStripWidth + tile + j] * residuals[v];
            }
          }
          for (size_t j = 0; j < kTileColumns; ++j) {
            for (size_t v = 0; v < kTileVectors; ++v) totals[v] += sums[j][v] * sums[j][v];
          }
        }
        strip += std::min(column_count, first + kStripWidth) * kStripWidth;
      }
      T results[kTileVectors * kVectorWidth];
      for (size_t v = 0; v < kTileVectors; ++v) store(results + v * kVectorWidth, totals[v]);
      for (size_t i = 0; i < kTileVectors * kVectorWidth; ++i)
        job.out[block * kLanes + lane + i] = results[i];
    }
  }
}

}  // namespace

void compute_mahalanobis(const std::variant<MahalanobisJob<float>, MahalanobisJob<double>>& job) {
  job.index() == 0 ? compute_typed_mahalanobis(std::get<0>(job))
                   : compute_typed_mahalanobis(std::get<1>(job));
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(compute_mahalanobis)
}  // namespace nearfield::cluster
