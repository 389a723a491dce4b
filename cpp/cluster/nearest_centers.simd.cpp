#include "cluster/nearest_centers.hpp"

#include "base/simd.hpp"

namespace nearfield::cluster {
NEARFIELD_KERNELS_BEGIN

void update_nearest_centers(const float* block, MatrixView<const float> centers, Index first_label,
                            Index* labels, float* distances) {
  constexpr size_t kTileSize = 8;
  for (size_t lane = 0; lane < kLanes; lane += kWidth) {
    Floats min_distances = load(distances + lane);
    Ints nearest = load<Ints>(labels + lane);
    for (size_t first = 0; first < centers.rows; first += kTileSize) {
      // The last tile repeats the last center, which cannot be nearer than itself.
      const float* tile[kTileSize];
      for (size_t i = 0; i < kTileSize; ++i)
        tile[i] = centers[std::min(first + i, centers.rows - 1)];
      Floats sums[kTileSize] = {};
      for (size_t column = 0; column < centers.columns; ++column) {
        const Floats values = load(block + column * kLanes + lane);
#pragma GCC unroll 8
        for (size_t i = 0; i < kTileSize; ++i) {
          const Floats difference = values - tile[i][column];
          sums[i] += difference * difference;
        }
      }
#pragma GCC unroll 8
      for (size_t i = 0; i < kTileSize; ++i) {
        const Index label = first_label + Index(std::min(first + i, centers.rows - 1));
        nearest = sums[i] < min_distances ? splat(label) : nearest;
        min_distances = min(sums[i], min_distances);
      }
    }
    store(distances + lane, min_distances), store(labels + lane, nearest);
  }
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(update_nearest_centers)
}  // namespace nearfield::cluster
