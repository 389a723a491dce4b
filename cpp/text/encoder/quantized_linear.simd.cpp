#include "text/encoder/quantized_linear.hpp"

#include <cmath>

#include "base/simd.hpp"

namespace nearfield::text {
NEARFIELD_KERNELS_BEGIN
namespace {

using linalg::kBlockDepth;
using Bits = std::uint32_t __attribute__((vector_size(kBytes)));

// The transform mixes values that are kLanes apart, so it needs no shuffle.
constexpr size_t kHadamardSize = kBlockDepth / kLanes;
static_assert(kHadamardSize == 8);
constexpr float kHadamardNormalization = 0.35355339f;  // 1 / sqrt(kHadamardSize)

// Rounding moves a half block by at most 0.5 * sqrt(kBlockDepth / 2).
constexpr float kMaxRoundingNorm = 4.01f;

[[gnu::always_inline]] inline void apply_hadamard_transform(Floats (&values)[kHadamardSize]) {
#pragma GCC unroll 3
  for (size_t stride = 1; stride < kHadamardSize; stride *= 2) {
#pragma GCC unroll 8
    for (size_t i = 0; i < kHadamardSize; ++i) {
      if (i & stride) continue;
      const Floats difference = values[i] - values[i + stride];
      values[i] += values[i + stride];
      values[i + stride] = difference;
    }
  }
}

// Transforms `values` in place, and returns the smallest step at which their codes meet `limits`.
float rotate_row(std::span<float> values, CodeLimits limits) {
  Floats max_magnitudes{};
  Floats4 max_squared_norms{};
  for (size_t block = 0; block < values.size(); block += kBlockDepth) {
    Floats squares[2] = {};
    for (size_t lane = 0; lane < kLanes; lane += kWidth) {
      float* const first = values.data() + block + lane;
      Floats vectors[kHadamardSize];
#pragma GCC unroll 8
      for (size_t i = 0; i < kHadamardSize; ++i) vectors[i] = load(first + i * kLanes);
      apply_hadamard_transform(vectors);
#pragma GCC unroll 8
      for (size_t i = 0; i < kHadamardSize; ++i) {
        store(first + i * kLanes, vectors[i]);
        squares[i % 4 / 2] += vectors[i] * vectors[i];
        if (i % 2) max_magnitudes = max(max_magnitudes, max(abs(vectors[i - 1]), abs(vectors[i])));
      }
    }
    const Floats4 parts =
        fold(select_even_lanes(squares[0], squares[1]) + select_odd_lanes(squares[0], squares[1]));
    max_squared_norms =
        max(max_squared_norms, parts + __builtin_shufflevector(parts, parts, 1, 0, 3, 2));
  }
  Floats4 parts[kWidth / 4], magnitudes{};
  store(parts, max_magnitudes);
  for (const Floats4 part : parts) magnitudes = max(magnitudes, part);
  const float magnitude = std::max({magnitudes[0], magnitudes[1], magnitudes[2], magnitudes[3]});
  const float norm = std::sqrt(std::max(max_squared_norms[0], max_squared_norms[2]));
  // Below the minimum step, squares could have underflowed.
  return std::max(
      {magnitude / limits.max_magnitude, norm / (limits.max_norm - kMaxRoundingNorm), 1e-18f});
}

}  // namespace

float quantize_row(std::span<float> values, CodeLimits limits, std::uint8_t* codes) {
  // Adding this constant rounds to an integer, and leaves the code in the lowest byte.
  constexpr float kRoundingOffset = 0x1.8p23f + kZeroPoint;
  const float step = rotate_row(values, limits), inverse_step = 1 / step;
  for (size_t offset = 0; offset < values.size(); offset += 4 * kLanes) {
    for (size_t lane = 0; lane < kLanes; lane += kWidth) {
      // Four vectors supply the four bytes of each lane.
      const auto round = [&](size_t byte) {
        const Floats vector = load(values.data() + offset + byte * kLanes + lane);
        return (Bits)(vector * inverse_step + kRoundingOffset) << 8 * byte;
      };
      store(codes + offset + 4 * lane,
            (round(0) & 0xff) | (round(1) & 0xff00) | round(2) | round(3));
    }
  }
  return step * kHadamardNormalization;
}

void dequantize_row(const std::int32_t* products, float input_scale, const float* scales,
                    const float* biases, std::span<float> output) {
  for (size_t j = 0; j < output.size(); j += kWidth) {
    const auto values = __builtin_convertvector(load<Ints>(products + j), Floats);
    store(output.data() + j, values * input_scale * load(scales + j) + load(biases + j));
  }
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(quantize_row)
NEARFIELD_EXPORT(dequantize_row)
}  // namespace nearfield::text
