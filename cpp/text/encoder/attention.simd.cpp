#include "text/encoder/attention.hpp"

#include <cmath>
#include <numbers>

#include "base/simd.hpp"
#include "linalg/products.hpp"

namespace nearfield::text {
NEARFIELD_KERNELS_BEGIN
namespace {

// Inline, since a head is too short for a call to memcpy.
inline void copy_scaled(const float* source, size_t size, float factor, float* destination) {
  size_t j = 0;
  for (; j + kWidth <= size; j += kWidth) store(destination + j, load(source + j) * factor);
  for (; j < size; ++j) destination[j] = source[j] * factor;
}

// Returns 2^x for x <= 0, with a relative error of 1e-4, far below that of the quantization. The
// lower limit keeps the products of weights and values out of the slow subnormal range.
inline Floats approximate_exp2(Floats x) {
  constexpr float kRoundingOffset = 0x1.8p23f;
  x = max(x, splat(-40.0f));
  const Floats rounded = x + kRoundingOffset, fraction = x - (rounded - kRoundingOffset);
  const Floats power =
      1.0f + fraction * (0.69328293f + fraction * (0.24221096f + fraction * 0.05500893f));
  using Bits = std::uint32_t __attribute__((vector_size(kBytes)));
  return (Floats)((Bits)power + ((Bits)rounded << 23));
}

// Replaces each column of `scores` by its base-2 softmax divided by the column's entry of
// `factors`.
void exponentiate_columns(MatrixView<float> scores, float* factors) {
  for (size_t lane = 0; lane < scores.columns; lane += kWidth) {
    Floats maxima[2] = {load(scores[0] + lane), load(scores[scores.rows - 1] + lane)}, totals{};
    for (size_t key = 0; key + 1 < scores.rows; key += 2) {
      for (size_t i = 0; i < 2; ++i) maxima[i] = max(maxima[i], load(scores[key + i] + lane));
    }
    const Floats maximum = max(maxima[0], maxima[1]);
    for (size_t key = 0; key < scores.rows; ++key) {
      const Floats weights = approximate_exp2(load(scores[key] + lane) - maximum);
      store(scores[key] + lane, weights);
      totals += weights;
    }
    store(factors + lane, 1.0f / totals);
  }
}

}  // namespace

void apply_attention(MatrixView<float> tokens, AttentionWorkspace& workspace) {
  constexpr size_t kBlockSize = AttentionWorkspace::kBlockSize;
  const size_t length = tokens.rows, head_size = workspace.head_size;
  const size_t hidden_size = workspace.head_count * head_size;
  const float key_factor = std::numbers::log2e_v<float> / std::sqrt(float(head_size));
  const MatrixView<float> keys = workspace.keys;
  const MatrixView<float> values = workspace.values.view().slice(0, length);
  for (size_t offset = 0; offset < hidden_size; offset += head_size) {
    for (size_t token = 0; token < length; ++token) {
      copy_scaled(tokens[token] + hidden_size + offset, head_size, key_factor, keys[token]);
      copy_scaled(tokens[token] + 2 * hidden_size + offset, head_size, 1, values[token]);
    }
    for (size_t first = 0; first < length; first += kBlockSize) {
      // The unused lanes of the last block keep earlier queries, whose results are not read.
      const size_t query_count = std::min(kBlockSize, length - first);
      const MatrixView<float> queries{workspace.queries[0], head_size,
                                      round_up(query_count, kLanes)};
      const MatrixView<float> scores{workspace.scores[0], length, queries.columns};
      for (size_t lane = 0; lane < query_count; ++lane) {
        const float* const query = tokens[first + lane] + offset;
#pragma GCC unroll 8
        for (size_t j = 0; j < head_size; ++j) queries[j][lane] = query[j];
      }
      if (offset + head_size < hidden_size) {  // a long sequence exceeds the L2 cache
        for (size_t token = first; token < first + query_count; ++token) {
          for (size_t part = 0; part < 3; ++part)
            prefetch(tokens[token] + part * hidden_size + offset + head_size, head_size);
        }
      }
      float factors[kBlockSize];
      const MatrixView<float> outputs = workspace.outputs.view().slice(0, query_count);
      linalg::multiply({keys.data, head_size, 1}, queries, scores);
      exponentiate_columns(scores, factors);
      linalg::multiply({scores.data, 1, scores.columns}, values, outputs);
      for (size_t lane = 0; lane < query_count; ++lane)
        copy_scaled(outputs[lane], head_size, factors[lane], tokens[first + lane] + offset);
    }
  }
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(apply_attention)
}  // namespace nearfield::text
