// One byte per column: codes of wide rows, from which the byte tile estimates squared distances.
//
// A row is rotated, which spreads any dominant column over the others, and is then rounded with a
// scale of its own. The error is thus about 1.5% of the row's length, whatever the other rows are.
#pragma once

#include "linalg/byte_tile.hpp"
#include "neighbors/top_k.hpp"

namespace nearfield::neighbors {

// Codes use seven bits, the fastest range for the tile on every instruction set.
inline constexpr std::int32_t kCodeZeroPoint = linalg::kMaxSignedByte + 1;

struct CodeFactors {
  float scale;   // the decoded row is scale * (code - kCodeZeroPoint)
  float length;  // the squared length of the decoded row
  float error;   // an upper bound on its distance from the row
};

struct ByteCodes {
  // `depth` is the column count, padded to a multiple of kLanes.
  ByteCodes(size_t row_count, size_t depth)
      : depth(depth), codes(row_count, round_up(depth, 64)), factors(row_count) {}

  size_t size() const { return factors.size(); }

  size_t depth;
  Matrix<std::uint8_t> codes;
  Array<CodeFactors> factors;
};

// Applies an orthogonal transformation that depends only on values.size(), a multiple of kLanes.
extern const Kernel<void(std::span<float> values)> rotate_row;

// Sets row `row` of `codes` from codes.depth rotated `values`.
extern const Kernel<void(const float* values, ByteCodes& codes, size_t row)> encode_row;

// Adds the decoded row `row` to codes.depth `sums`.
extern const Kernel<void(const ByteCodes& codes, size_t row, float* sums)> add_decoded_row;

// Writes a row as the signed operand of the tile to `buffer`, of codes.codes.columns bytes.
extern const Kernel<linalg::ByteColumn(const ByteCodes& codes, size_t row, std::int8_t* buffer)>
    make_code_column;

// Rows of codes as the columns of the tile, with their factors in the same order.
struct CodePanels {
  // `capacity` must be a multiple of kLanes.
  CodePanels(size_t capacity, const ByteCodes& source);

  void load(std::span<const Index> points);

  // Returns a row of products for each of up to kMaxRowCount `points` of `codes`, valid until the
  // next call.
  MatrixView<const std::int32_t> multiply(const ByteCodes& codes, std::span<const Index> points) {
    return multiply(codes, points, products_.data());
  }

  // Writes the products to `buffer`, so that threads can share the panels.
  MatrixView<const std::int32_t> multiply(const ByteCodes& codes, std::span<const Index> points,
                                          std::int32_t* buffer) const;

  static constexpr size_t kMaxRowCount = linalg::kByteTileRows;

  const ByteCodes& source;
  size_t count = 0;
  Array<Index> points;
  Array<float> scales, lengths, errors;

 private:
  linalg::BytePanels panels_;
  Array<std::int8_t> buffer_;
  Array<std::int32_t> products_;
};

// A code score is the squared distance between two decoded rows. It has the same bits in every
// kernel, and for (a, b) as for (b, a).

// Writes the code scores of `points` against a row with the given `column` and `factors`.
extern const Kernel<void(const ByteCodes& codes, std::span<const Index> points,
                         linalg::ByteColumn column, CodeFactors factors, float* scores)>
    compute_code_scores;

// Resets `top_k` to the rows in [begin, end) of `codes` with the lowest code scores against the up
// to kLanes `queries`. If `codes` is queries.source, a query excludes itself.
extern const Kernel<void(const ByteCodes& codes, size_t begin, size_t end, CodePanels& queries,
                         TopKSelector& top_k)>
    select_nearest_codes;

}  // namespace nearfield::neighbors
