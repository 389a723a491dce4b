#include "manifold/out_of_sample.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace nearfield::manifold {
namespace {

constexpr int kIterationCount = 6;

// The square of the kernel's width. The width of 1 that `fit` uses spans hundreds of points of a
// large LargeVis embedding, and a row would converge between its neighbors instead of beside them.
constexpr float kSquaredKernelWidth = 0.125f;

// Embeds one row at a time. `coordinates_` stores the neighbors' positions with one row per axis,
// so that the loops over neighbors vectorize.
class RowEmbedder {
 public:
  RowEmbedder(size_t dimensions, size_t neighbor_count)
      : coordinates_(dimensions, neighbor_count),
        inverse_kernels_(neighbor_count),
        costs_(neighbor_count),
        attractions_(neighbor_count) {}

  void embed_row(MatrixView<const float> embedding, const Index* neighbors, const float* weights,
                 float* point) {
    for (size_t j = 0; j < coordinates_.columns; ++j) {
      for (size_t axis = 0; axis < coordinates_.rows; ++axis) {
        coordinates_[axis][j] = embedding[neighbors[j]][axis];
      }
    }
    const Index medoid = neighbors[find_medoid(embedding, neighbors, weights)];
    std::copy_n(embedding[medoid], coordinates_.rows, point);
    // A step to the attraction-weighted mean never increases the cost.
    for (int iteration = 0; iteration < kIterationCount; ++iteration) {
      const float total = compute_attractions(point, weights);
      for (size_t axis = 0; axis < coordinates_.rows && total > 0; ++axis) {
        float moment = 0;
        for (size_t j = 0; j < coordinates_.columns; ++j) {
          moment += attractions_[j] * (coordinates_[axis][j] - point[axis]);
        }
        point[axis] += moment / total;
      }
    }
  }

 private:
  // Returns the index in `neighbors` of the first neighbor at whose position the cost is lowest.
  size_t find_medoid(MatrixView<const float> embedding, const Index* neighbors,
                     const float* weights) {
    std::fill(costs_.begin(), costs_.end(), 0.0f);
    for (size_t i = 1; i < coordinates_.columns; ++i) {
      compute_inverse_kernels(embedding[neighbors[i]]);
      for (size_t j = 0; j < i; ++j) {
        const float pair_cost = std::log(inverse_kernels_[j]);
        costs_[i] += weights[j] * pair_cost;
        costs_[j] += weights[i] * pair_cost;
      }
    }
    return std::min_element(costs_.begin(), costs_.end()) - costs_.begin();
  }

  // Sets `inverse_kernels_` to 1 + (d / width)^2 for each neighbor's distance d from `point`.
  void compute_inverse_kernels(const float* point) {
    std::fill(inverse_kernels_.begin(), inverse_kernels_.end(), 1.0f);
    for (size_t axis = 0; axis < coordinates_.rows; ++axis) {
      const float coordinate = point[axis];
      for (size_t j = 0; j < coordinates_.columns; ++j) {
        const float difference = coordinates_[axis][j] - coordinate;
        inverse_kernels_[j] += difference * difference / kSquaredKernelWidth;
      }
    }
  }

  // Sets `attractions_` to each neighbor's weight times its kernel, and returns their sum.
  float compute_attractions(const float* point, const float* weights) {
    compute_inverse_kernels(point);
    for (size_t j = 0; j < coordinates_.columns; ++j) {
      attractions_[j] = weights[j] / inverse_kernels_[j];
    }
    return std::reduce(attractions_.begin(), attractions_.end());
  }

  Matrix<float> coordinates_;
  std::vector<float> inverse_kernels_, costs_, attractions_;
};

}  // namespace

Matrix<float> embed_new_rows(Context& context, MatrixView<const float> embedding,
                             MatrixView<const Index> neighbors, MatrixView<const float> weights) {
  Matrix<float> positions(neighbors.rows, embedding.columns, 0.0f);
  parallel_for(context, positions.rows, 256, [&](Chunk chunk) {
    RowEmbedder embedder(embedding.columns, neighbors.columns);
    for (size_t row = chunk.begin; row < chunk.end; ++row) {
      embedder.embed_row(embedding, neighbors[row], weights[row], positions[row]);
    }
  });
  return positions;
}

}  // namespace nearfield::manifold
