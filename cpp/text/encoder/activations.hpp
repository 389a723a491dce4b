// The operations of a transformer on the features of one token. Rows are padded with zeros to a
// multiple of kLanes, and the padding remains zero.
#pragma once

#include "base/array.hpp"
#include "base/dispatch.hpp"

namespace nearfield::text {

struct LayerNorm {
  Array<float> gains, biases;  // padded
  size_t feature_count;
  float epsilon;
};

// Sets both `residual` and `update` to the layer normalization of their sum.
extern const Kernel<void(const LayerNorm& norm, float* residual, float* update)> add_and_normalize;

// Applies x * Phi(x) in place, with an absolute error of at most 2.1e-4.
extern const Kernel<void(std::span<float> values)> apply_gelu;

}  // namespace nearfield::text
