// Exact matrix products of 8-bit integers. Every instruction set gives the same result.
#pragma once

#include "base/array.hpp"
#include "base/dispatch.hpp"

namespace nearfield::linalg {

// Without a dot product instruction, products are added in 16 bits before they are widened. This
// bound on the signed operand prevents those sums from overflowing.
inline constexpr std::int32_t kMaxSignedByte = 63;

// Up to this depth, no sum of products overflows 32 bits.
inline constexpr size_t kMaxByteDepth = size_t{1} << 16;

// A row count for which multiply_panels() computes no partial tile at any SIMD level.
inline constexpr size_t kByteTileRows = 24;

// The unsigned operand: a stored byte b represents b - zero_point. Without a dot product
// instruction, bytes below 128 are faster to multiply, since four products then fit 16 bits.
struct UnsignedRows {
  std::span<const std::uint8_t* const> rows;
  std::int32_t zero_point;  // from 0 to 255
  bool is_below_128;
};

// The signed operand, packed into panels of kLanes columns. A panel stores four consecutive values
// of each of its columns in turn, so that a vector holds one column per 32-bit lane.
class BytePanels {
 public:
  // `depth` must be a multiple of 8. All columns are initially zero.
  BytePanels(size_t column_count, size_t depth)
      : panels_(ceil_div(column_count, kLanes), kLanes * depth, 0),
        sums_(round_up(column_count, kLanes), 0) {}

  size_t depth() const { return panels_.columns / kLanes; }
  const std::int8_t* panel(size_t index) const { return panels_[index]; }
  const std::int32_t* column_sums() const { return sums_.data(); }

  // Copies depth() `values`, whose magnitude must be at most kMaxSignedByte.
  void set_column(size_t column, const std::int8_t* values);

 private:
  Matrix<std::int8_t> panels_;
  Array<std::int32_t> sums_;
};

// products[i][j] = left.rows[i] . column j, for the first products.columns columns of `right`. That
// count must be a multiple of kLanes.
extern const Kernel<void(const UnsignedRows& left, const BytePanels& right,
                         MatrixView<std::int32_t> products)>
    multiply_panels;

// A product of bounded operands adds kBlockDepth terms before it widens their sums, which is up to
// twice as fast without a dot product instruction. A block has two halves: the values whose index
// modulo 4 is 0 or 1, and the others. The dot product of each half must fit 16 bits, which holds if
// the operands' Euclidean norms there have a product of at most kMaxHalfBlockProduct.
inline constexpr size_t kBlockDepth = 128;
inline constexpr std::int32_t kMaxHalfBlockProduct = INT16_MAX;

// The signed operand of a bounded product. `depth` must be a multiple of kBlockDepth.
class BlockPanels : public BytePanels {
 public:
  BlockPanels(size_t column_count, size_t depth)
      : BytePanels(column_count, depth),
        half_sums_(depth / kBlockDepth, 2 * round_up(column_count, kLanes), 0) {}

  // The sums of both halves of a block, for each column in turn.
  const std::int16_t* half_sums(size_t block) const { return half_sums_[block]; }

  void set_column(size_t column, const std::int8_t* values);

 private:
  Matrix<std::int16_t> half_sums_;
};

// As multiply_panels(), for bounded operands. The bound applies to the values that the bytes of
// `left` represent.
extern const Kernel<void(const UnsignedRows& left, const BlockPanels& right,
                         MatrixView<std::int32_t> products)>
    multiply_bounded_panels;

// A single unpacked column. Its size must be a multiple of 64.
struct ByteColumn {
  std::span<const std::int8_t> values;
  std::int32_t sum;
};

// products[i] = left.rows[i] . right
extern const Kernel<void(const UnsignedRows& left, ByteColumn right, std::int32_t* products)>
    multiply_column;

}  // namespace nearfield::linalg
