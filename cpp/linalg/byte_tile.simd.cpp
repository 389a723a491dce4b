#include "linalg/byte_tile.hpp"

#include "base/simd_bytes.hpp"

namespace nearfield::linalg {
NEARFIELD_KERNELS_BEGIN
namespace {

// How the products of a 32-bit lane reach its sum.
enum class Accumulation { dot_product, widen_each_step, widen_two_steps, widen_each_block };

// Unsigned, since the partial sums of a block may wrap around. Only their final values must fit.
using Words = std::uint16_t __attribute__((vector_size(kBytes)));

template <Accumulation accumulation>
[[gnu::always_inline]] inline Ints accumulate_step(Ints sums, Ints left, Ints right) {
  if constexpr (accumulation == Accumulation::dot_product)
    return add_byte_products(sums, left, right);
  if constexpr (accumulation == Accumulation::widen_each_block)
    return add_wrapping_pairs(sums, multiply_byte_pairs(left, right));
  return add_widened_pairs(sums, multiply_byte_pairs(left, right));
}

// The largest tiles whose sums and operands fit in the registers.
constexpr size_t kMaxPanelCount = kVectors == 1 ? 4 : 1;
constexpr size_t get_tile_row_count(Accumulation accumulation, size_t vector_count) {
  if (vector_count == 1) return 8;
  if (kVectors == 4 && kLeftOperandBias == 0) return 2;  // SSE2
  return accumulation == Accumulation::dot_product || accumulation == Accumulation::widen_each_block
             ? 6
             : 4;
}

constexpr size_t get_step_count(Accumulation accumulation) {
  return accumulation == Accumulation::widen_two_steps ? 2 : 1;
}

// Adds the products of the steps that start at `offset` of `rows` and `panels` to `sums`. A step
// has a depth of 4.
template <Accumulation accumulation, size_t row_count, size_t vector_count>
[[gnu::always_inline]] inline void accumulate_tile(const std::uint8_t* (&rows)[row_count],
                                                   const std::int8_t* panels, size_t depth,
                                                   size_t offset,
                                                   Ints (&sums)[row_count][vector_count]) {
  constexpr size_t kStepCount = get_step_count(accumulation);
  Ints columns[kStepCount][vector_count];
#pragma GCC unroll 8
  for (size_t i = 0; i < kStepCount * vector_count; ++i) {
    const size_t step = i / vector_count, v = i % vector_count;
    columns[step][v] = load<Ints>(panels + (v / kVectors * depth + offset + 4 * step) * kLanes +
                                  v % kVectors * kBytes);
  }
#pragma GCC unroll 8
  for (size_t r = 0; r < row_count; ++r) {
    Ints values[kStepCount];
    for (size_t step = 0; step < kStepCount; ++step)
      values[step] = to_left_operand(splat(load<std::int32_t>(rows[r] + offset + 4 * step)));
#pragma GCC unroll 4
    for (size_t v = 0; v < vector_count; ++v) {
      if constexpr (kStepCount == 1) {
        sums[r][v] = accumulate_step<accumulation>(sums[r][v], values[0], columns[0][v]);
      } else {
        sums[r][v] =
            add_widened_pairs(sums[r][v], multiply_byte_pairs(values[0], columns[0][v]) +
                                              multiply_byte_pairs(values[1], columns[1][v]));
      }
    }
  }
}

// Computes rows from `first_row` times panels from `first_panel`. The last row fills a partial
// tile. The sums start from the correction for the zero point.
template <Accumulation accumulation, size_t row_count, size_t vector_count, class Panels>
[[gnu::always_inline]] inline void multiply_tile(const UnsignedRows& left, size_t first_row,
                                                 const Panels& right, size_t first_panel,
                                                 MatrixView<std::int32_t> products) {
  constexpr bool kHasBlocks = accumulation == Accumulation::widen_each_block;
  const size_t depth = right.depth(), last_row = left.rows.size() - 1;
  const size_t block_depth = kHasBlocks ? kBlockDepth : depth, first_column = first_panel * kLanes;
  const std::int32_t correction = kLeftOperandBias - left.zero_point;
  const std::uint8_t* rows[row_count];
#pragma GCC unroll 8
  for (size_t r = 0; r < row_count; ++r) rows[r] = left.rows[std::min(first_row + r, last_row)];
  const std::int8_t* const panels = right.panel(first_panel);
  size_t offset = 0;
  do {
    Ints sums[row_count][vector_count];
#pragma GCC unroll 4
    for (size_t v = 0; v < vector_count; ++v) {
      const size_t column = first_column + v * kWidth;
      if constexpr (kHasBlocks) {
        sums[0][v] = (Ints)(load<Words>(right.half_sums(offset / kBlockDepth) + 2 * column) *
                            static_cast<std::uint16_t>(correction));
      } else {
        sums[0][v] = load<Ints>(right.column_sums() + column) * correction;
      }
#pragma GCC unroll 8
      for (size_t r = 1; r < row_count; ++r) sums[r][v] = sums[0][v];
    }
    const size_t end = offset + block_depth;
    do {
      accumulate_tile<accumulation>(rows, panels, depth, offset, sums);
      offset += 4 * get_step_count(accumulation);
      // Without this, GCC increments a pointer per row.
      if constexpr (kHasBlocks) asm("" : "+r"(offset));
    } while (offset < end);
#pragma GCC unroll 8
    for (size_t r = 0; r < row_count; ++r) {
      if (first_row + r > last_row) break;
#pragma GCC unroll 4
      for (size_t v = 0; v < vector_count; ++v) {
        std::int32_t* const output = products[first_row + r] + first_column + v * kWidth;
        Ints total = sums[r][v];
        if constexpr (kHasBlocks)
          total = add_widened_pairs(end > kBlockDepth ? load<Ints>(output) : Ints{}, (Shorts)total);
        store(output, total);
      }
    }
  } while (kHasBlocks && offset < depth);
}

// The panels of a tile remain in the cache while all rows pass. Smaller tiles take the remainder.
template <Accumulation accumulation, class Panels = BytePanels, size_t panel_count = kMaxPanelCount>
void multiply_from_panel(const UnsignedRows left, const Panels& right, size_t first_panel,
                         MatrixView<std::int32_t> products) {
  constexpr size_t kVectorCount = panel_count * kVectors;
  constexpr size_t kRowCount = get_tile_row_count(accumulation, kVectorCount);
  static_assert(kByteTileRows % kRowCount == 0);
  for (; (first_panel + panel_count) * kLanes <= products.columns; first_panel += panel_count) {
    for (size_t row = 0; row < left.rows.size(); row += kRowCount)
      multiply_tile<accumulation, kRowCount, kVectorCount>(left, row, right, first_panel, products);
  }
  if constexpr (panel_count > 1)
    multiply_from_panel<accumulation, Panels, panel_count - 1>(left, right, first_panel, products);
}

inline Ints add_adjacent_lanes(Ints a, Ints b) {
  return (Ints)select_even_lanes((Floats)a, (Floats)b) +
         (Ints)select_odd_lanes((Floats)a, (Floats)b);
}

// Four rows at a time share the loads of the column and the horizontal sums.
template <Accumulation accumulation>
void multiply_row_groups(const UnsignedRows left, ByteColumn right, std::int32_t* products) {
  using Ints4 = std::int32_t __attribute__((vector_size(16)));
  const size_t last_row = left.rows.size() - 1;
  for (size_t first_row = 0; first_row < left.rows.size(); first_row += 4) {
    const std::uint8_t* rows[4];
    for (size_t r = 0; r < 4; ++r) rows[r] = left.rows[std::min(first_row + r, last_row)];
    Ints sums[4] = {};
    for (size_t offset = 0; offset < right.values.size(); offset += kBytes) {
      const auto column = load<Ints>(right.values.data() + offset);
      for (size_t r = 0; r < 4; ++r) {
        sums[r] = accumulate_step<accumulation>(
            sums[r], to_left_operand(load<Ints>(rows[r] + offset)), column);
      }
    }
    Ints4 parts[kWidth / 4], totals = Ints4{} + right.sum * (kLeftOperandBias - left.zero_point);
    store(parts, add_adjacent_lanes(add_adjacent_lanes(sums[0], sums[1]),
                                    add_adjacent_lanes(sums[2], sums[3])));
    for (const Ints4 part : parts) totals += part;
    for (size_t r = 0; r < 4; ++r) products[std::min(first_row + r, last_row)] = totals[r];
  }
}

}  // namespace

void multiply_panels(const UnsignedRows& left, const BytePanels& right,
                     MatrixView<std::int32_t> products) {
  const auto kernel = has_byte_dot_product() ? multiply_from_panel<Accumulation::dot_product>
                      : left.is_below_128    ? multiply_from_panel<Accumulation::widen_two_steps>
                                             : multiply_from_panel<Accumulation::widen_each_step>;
  kernel(left, right, 0, products);
}

void multiply_bounded_panels(const UnsignedRows& left, const BlockPanels& right,
                             MatrixView<std::int32_t> products) {
  if (has_byte_dot_product()) return NEARFIELD_LEVEL::multiply_panels(left, right, products);
  multiply_from_panel<Accumulation::widen_each_block>(left, right, 0, products);
}

void multiply_column(const UnsignedRows& left, ByteColumn right, std::int32_t* products) {
  const auto kernel = has_byte_dot_product() ? multiply_row_groups<Accumulation::dot_product>
                                             : multiply_row_groups<Accumulation::widen_each_step>;
  kernel(left, right, products);
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(multiply_panels)
NEARFIELD_EXPORT(multiply_bounded_panels)
NEARFIELD_EXPORT(multiply_column)
}  // namespace nearfield::linalg
