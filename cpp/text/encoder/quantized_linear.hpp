// A linear layer with 7-bit weights and 8-bit inputs.
//
// Each token and each output channel has its own scale, so a token's result does not depend on the
// other tokens. Both operands are first rotated by a Hadamard transform. That leaves their product
// unchanged, and spreads the few very large features of a transformer, which would otherwise set
// the scale. The scales also satisfy the bound of linalg::multiply_bounded_panels().
#pragma once

#include <vector>

#include "linalg/byte_tile.hpp"

namespace nearfield::text {

// Rows of features are padded with zeros to this size.
constexpr size_t get_padded_size(size_t feature_count) {
  return round_up(feature_count, linalg::kBlockDepth);
}

inline constexpr std::int32_t kZeroPoint = 128;

struct CodeLimits {
  std::int32_t max_magnitude;
  std::int32_t max_norm;  // of a half block
};
inline constexpr CodeLimits kWeightLimits{linalg::kMaxSignedByte, 160};
inline constexpr CodeLimits kInputLimits{127, linalg::kMaxHalfBlockProduct / 160};

// Overwrites the padded row `values`, writes its codes plus kZeroPoint in a fixed permutation, and
// returns their scale. The dot product of two rows is about that of their scaled codes.
extern const Kernel<float(std::span<float> values, CodeLimits limits, std::uint8_t* codes)>
    quantize_row;

// output[j] = products[j] * input_scale * scales[j] + biases[j], for a padded row.
extern const Kernel<void(const std::int32_t* products, float input_scale, const float* scales,
                         const float* biases, std::span<float> output)>
    dequantize_row;

// The quantized inputs of a linear layer, for up to `capacity` tokens.
class QuantizedRows {
 public:
  QuantizedRows(size_t capacity, size_t padded_size);

  // Overwrites `values`.
  void set_row(size_t row, float* values) {
    scales_[row] = quantize_row({values, codes_.columns}, kInputLimits, codes_[row]);
  }
  float scale(size_t row) const { return scales_[row]; }
  linalg::UnsignedRows get_rows(size_t first, size_t row_count) const {
    return {{row_pointers_.data() + first, row_count}, kZeroPoint, false};
  }

 private:
  Matrix<std::uint8_t> codes_;
  Array<float> scales_;
  std::vector<const std::uint8_t*> row_pointers_;
};

class QuantizedLinear {
 public:
  // `weights` has one row per output.
  QuantizedLinear(MatrixView<const float> weights, const float* biases);

  size_t padded_output_size() const { return scales_.size(); }

  // Inputs are multiplied this many at a time, so that products and weights share the L2 cache.
  static constexpr size_t kStripRows = linalg::kByteTileRows;

  // For each of the first `row_count` inputs in turn, writes the result to get_output(row) and
  // calls consume(row), which may overwrite that input. `products` is scratch memory for
  // kStripRows * padded_output_size() values.
  template <class GetOutput, class Consume>
  void apply(const QuantizedRows& inputs, size_t row_count, std::int32_t* products,
             GetOutput get_output, Consume consume) const {
    for (size_t first = 0; first < row_count; first += kStripRows) {
      const MatrixView<std::int32_t> strip{products, std::min(kStripRows, row_count - first),
                                           padded_output_size()};
      linalg::multiply_bounded_panels(inputs.get_rows(first, strip.rows), panels_, strip);
      for (size_t row = first; row < first + strip.rows; ++row) {
        dequantize_row(strip[row - first], inputs.scale(row), scales_.data(), biases_.data(),
                       {get_output(row), strip.columns});
        consume(row);
      }
    }
  }

 private:
  linalg::BlockPanels panels_;
  Array<float> scales_, biases_;
};

}  // namespace nearfield::text
