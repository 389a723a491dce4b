#include "text/encoder/quantized_linear.hpp"

namespace nearfield::text {

QuantizedRows::QuantizedRows(size_t capacity, size_t padded_size)
    : codes_(capacity, padded_size), scales_(capacity) {
  for (size_t row = 0; row < capacity; ++row) row_pointers_.push_back(codes_[row]);
}

QuantizedLinear::QuantizedLinear(MatrixView<const float> weights, const float* biases)
    : panels_(get_padded_size(weights.rows), get_padded_size(weights.columns)),
      scales_(get_padded_size(weights.rows), 0),
      biases_(get_padded_size(weights.rows), 0) {
  std::copy_n(biases, weights.rows, biases_.begin());
  Array<float> values(panels_.depth());
  Array<std::uint8_t> codes(panels_.depth());
  for (size_t output = 0; output < weights.rows; ++output) {
    std::fill(std::copy_n(weights[output], weights.columns, values.begin()), values.end(), 0);
    scales_[output] = quantize_row(values, kWeightLimits, codes.data());
    for (std::uint8_t& code : codes) code -= kZeroPoint;
    panels_.set_column(output, reinterpret_cast<const std::int8_t*>(codes.data()));
  }
}

}  // namespace nearfield::text
