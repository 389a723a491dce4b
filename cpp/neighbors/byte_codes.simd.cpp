#include "neighbors/byte_codes.hpp"

#include <cmath>
#include <numeric>

#include "base/random.hpp"
#include "neighbors/code_score.simd.hpp"

namespace nearfield::neighbors {
NEARFIELD_KERNELS_BEGIN
namespace {

constexpr auto kRandomSigns = [] {
  std::array<float, 2048> signs{};
  for (size_t i = 0; i < signs.size(); ++i) signs[i] = mix_bits(i + 1) & 1 ? 1 : -1;
  return signs;
}();

// A Walsh-Hadamard transform of randomly signed values that mixes only those of the same lane, so
// that it needs no shuffles. `count` is kLanes times a power of two.
void mix_blocks(float* values, size_t count, size_t first_sign) {
  const float factor = 1 / std::sqrt(static_cast<float>(count / kLanes));
  for (size_t j = 0; j < count; j += kWidth) {
    const Floats signs = load(&kRandomSigns[(first_sign + j) % kRandomSigns.size()]);
    store(values + j, load(values + j) * (signs * factor));
  }
  for (size_t stride = kLanes; stride < count; stride *= 2) {
    for (size_t pair = 0; pair < count / 2; pair += kWidth) {
      float* const low = values + pair + (pair & -stride);
      const Floats a = load(low), b = load(low + stride);
      store(low, a + b);
      store(low + stride, a - b);
    }
  }
}

}  // namespace

void rotate_row(std::span<float> values) {
  const size_t count = std::bit_floor(values.size());
  mix_blocks(values.data(), count, 0);
  if (count < values.size())
    mix_blocks(values.data() + values.size() - count, count, kRandomSigns.size() / 2);
}

void encode_row(const float* values, ByteCodes& codes, size_t row) {
  const size_t depth = codes.depth;
  Floats magnitudes = splat(0x1p-100f);  // keeps the reciprocal of the scale finite
  for (size_t j = 0; j < depth; j += kWidth) magnitudes = max(magnitudes, abs(load(values + j)));
  float max_magnitude = 0;
  for (size_t lane = 0; lane < kWidth; ++lane)
    max_magnitude = std::max(max_magnitude, magnitudes[lane]);
  const float scale = max_magnitude / linalg::kMaxSignedByte, inverse_scale = 1 / scale;

  std::uint8_t* const output = codes.codes[row];
  Ints squares = {};
  Floats squared_errors = {};
  for (size_t j = 0; j < depth; j += kWidth) {
    using Bytes = std::uint8_t __attribute__((vector_size(kWidth)));
    const Floats scaled = load(values + j) * inverse_scale;
    const Ints code = __builtin_convertvector(scaled + (kCodeZeroPoint + 0.5f), Ints);
    store(output + j, __builtin_convertvector(code, Bytes));
    const Ints centered = code - kCodeZeroPoint;
    const Floats error = scaled - __builtin_convertvector(centered, Floats);
    squares += centered * centered, squared_errors += error * error;
  }
  std::fill(output + depth, output + codes.codes.columns, kCodeZeroPoint);
  std::int32_t square_sum = 0;
  for (size_t lane = 0; lane < kWidth; ++lane) square_sum += squares[lane];
  const auto code_length = static_cast<float>(square_sum);
  // The second term covers the float32 rounding of the rotation and of a code score.
  const float error = std::sqrt(sum(squared_errors)) + 0x1p-10f * std::sqrt(code_length);
  // This length makes the score of two equal rows exactly 0.
  codes.factors[row] = {scale, scale * scale * code_length, scale * error};
}

void add_decoded_row(const ByteCodes& codes, size_t row, float* __restrict sums) {
  const std::uint8_t* const values = codes.codes[row];
  const float scale = codes.factors[row].scale;
  for (size_t j = 0, depth = codes.depth; j < depth; ++j)
    sums[j] += scale * static_cast<float>(values[j] - kCodeZeroPoint);
}

linalg::ByteColumn make_code_column(const ByteCodes& codes, size_t row,
                                    std::int8_t* __restrict buffer) {
  const std::uint8_t* const values = codes.codes[row];
  const size_t count = codes.codes.columns;
  std::int32_t total = 0;
  for (size_t j = 0; j < count; ++j) {
    buffer[j] = static_cast<std::int8_t>(values[j] - kCodeZeroPoint);
    total += values[j];
  }
  return {{buffer, count}, total - static_cast<std::int32_t>(count) * kCodeZeroPoint};
}

void compute_code_scores(const ByteCodes& codes, std::span<const Index> points,
                         linalg::ByteColumn column, CodeFactors factors, float* scores) {
  constexpr size_t kBatchSize = 32;
  // The hardware prefetches consecutive codes.
  const bool is_consecutive =
      !points.empty() && size_t(points.back() - points.front()) + 1 == points.size();
  for (size_t begin = 0; begin < points.size(); begin += kBatchSize) {
    const size_t count = std::min(kBatchSize, points.size() - begin);
    const std::uint8_t* rows[kBatchSize];
    std::int32_t products[kBatchSize];
    for (size_t i = 0; i < count; ++i) {
      rows[i] = codes.codes[points[begin + i]];
      if (is_consecutive) continue;
      prefetch(rows[i], std::min<size_t>(codes.codes.columns, 384));
      prefetch(&codes.factors[points[begin + i]]);
    }
    linalg::multiply_column({{rows, count}, kCodeZeroPoint, true}, column, products);
    for (size_t i = 0; i < count; ++i) {
      const CodeFactors row = codes.factors[points[begin + i]];
      scores[begin + i] =
          compute_code_score(static_cast<float>(products[i]), row.scale, row.length, factors);
    }
  }
}

void select_nearest_codes(const ByteCodes& codes, size_t begin, size_t end, CodePanels& queries,
                          TopKSelector& top_k) {
  const bool is_self_search = &codes == &queries.source;
  const unsigned active_lanes = (1u << queries.count) - 1;
  top_k.reset();
  for (; begin < end; begin += CodePanels::kMaxRowCount) {
    Index points[CodePanels::kMaxRowCount];
    const size_t count = std::min(CodePanels::kMaxRowCount, end - begin);
    std::iota(points, points + count, static_cast<Index>(begin));
    const MatrixView<const std::int32_t> products = queries.multiply(codes, {points, count});
    alignas(64) float bounds[kLanes], scores[CodePanels::kMaxRowCount * kLanes];
    for (size_t lane = 0; lane < kLanes; ++lane) bounds[lane] = top_k.worst_score(lane);
    std::uint16_t masks[CodePanels::kMaxRowCount] = {};
    for (size_t row = 0; row < count; ++row) {
      unsigned mask = 0;
      for (size_t lane = 0; lane < kLanes; lane += kWidth) {
        const Floats lane_scores =
            compute_panel_scores(queries, lane, products[row], codes.factors[begin + row]);
        store(scores + row * kLanes + lane, lane_scores);
        mask |= compare_at_most(lane_scores, load(bounds + lane)) << lane;
      }
      masks[row] = static_cast<std::uint16_t>(mask & active_lanes);
    }
    for (size_t row = 0; row < count; row += 4) {
      for (auto bits = load<std::uint64_t>(masks + row); bits != 0; bits &= bits - 1) {
        const size_t pair = row * kLanes + std::countr_zero(bits), lane = pair % kLanes;
        const Index point = points[pair / kLanes];
        const bool is_self = is_self_search && point == queries.points[lane];
        top_k.push(lane, is_self ? kEmptyKey : make_key(scores[pair], point));
      }
    }
  }
  top_k.merge();
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(rotate_row)
NEARFIELD_EXPORT(encode_row)
NEARFIELD_EXPORT(add_decoded_row)
NEARFIELD_EXPORT(make_code_column)
NEARFIELD_EXPORT(compute_code_scores)
NEARFIELD_EXPORT(select_nearest_codes)
}  // namespace nearfield::neighbors
