// The memory layout of an embedding's coordinates during optimization.
#pragma once

#include <bit>
#include <string_view>

#include "base/array.hpp"

namespace nearfield::manifold {

inline constexpr std::string_view kLayoutStage = "layout";

// A point occupies 2, 4, 8 or 16 floats, and never straddles a cache line. Padding axes are zero
// and have zero gradient, so the 2-D kernels also handle 1-D embeddings.
constexpr size_t get_stride(size_t dimensions) {
  return std::bit_ceil(std::max<size_t>(dimensions, 2));
}

// Returns the number of axes that the t-SNE kernels process.
constexpr size_t get_axis_count(size_t stride) { return stride == 2 ? 2 : 3; }

// Row i of the result is row order[i] of `embedding`, padded with zeros.
inline Matrix<float> pack_layout(MatrixView<const float> embedding, std::span<const Index> order) {
  Matrix<float> layout(embedding.rows, get_stride(embedding.columns), 0.0f);
  for (size_t i = 0; i < embedding.rows; ++i) {
    std::copy_n(embedding[order[i]], embedding.columns, layout[i]);
  }
  return layout;
}

inline Matrix<float> unpack_layout(MatrixView<const float> layout, std::span<const Index> order,
                                   size_t dimensions) {
  Matrix<float> embedding(layout.rows, dimensions);
  for (size_t i = 0; i < embedding.rows; ++i) {
    std::copy_n(layout[i], dimensions, embedding[order[i]]);
  }
  return embedding;
}

}  // namespace nearfield::manifold
