// The distance tile: scores kLanes queries against a sequence of candidates.
//
// The tile multiplies 16-bit quantized codes, with twice the throughput and half the memory of
// floats. The codes give a lower bound on each distance. The few pairs that pass this screening are
// scored by subtracting floats, so quantization loses no neighbor and no distance cancels.
#pragma once

#include "neighbors/metric.hpp"
#include "neighbors/top_k.hpp"

namespace nearfield::neighbors {

using Code = std::int16_t;

// The bound that keeps the tile's sums within 32 bits: the maximum length of a code under l2, and
// the maximum magnitude of each entry under l1.
constexpr float get_code_bound(Norm norm, size_t dimensions) {
  return norm == Norm::l2 ? 30000 : std::min(30000.0f, 9e8f / static_cast<float>(dimensions));
}

struct QuantizedPoints {
  Norm norm;
  size_t dimensions;
  float scale;
  Matrix<float> values;            // padded with zeros to whole cache lines
  Matrix<Code> codes;              // round(scale * values) within the bound, padded likewise
  Array<std::int32_t> half_norms;  // of the codes; see compute_overlap()
  Array<float> lengths;            // each point's score against the origin
  Array<bool> is_clipped;  // the code was clipped, or a difference from it may overflow 16 bits
};

struct QueryBlock {
  const QuantizedPoints& source;
  Matrix<Code> codes;  // transposed: a row holds one pair of dimensions for every lane
  size_t query_count = 0;
  std::array<Index, kLanes> points{};
};

// Computes the codes, norms, lengths and flags of rows [begin, end) from their values.
extern const Kernel<void(QuantizedPoints& points, size_t begin, size_t end)> quantize_points;

// Implements Scanner::scan.
extern const Kernel<void(const QuantizedPoints& points, const QueryBlock& queries,
                         std::span<const Index> candidates, TopKSelector& top_k)>
    scan_tile;

}  // namespace nearfield::neighbors
