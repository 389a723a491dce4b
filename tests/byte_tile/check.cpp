// Compares the byte tile with scalar arithmetic, at the SIMD level that NEARFIELD_SIMD selects.
#include <cstdio>
#include <numeric>
#include <vector>

#include "base/random.hpp"
#include "linalg/byte_tile.hpp"

namespace {

using namespace nearfield;
using namespace nearfield::linalg;

struct Shape {
  size_t row_count, column_count, depth;
};

// With `uses_extremes`, each row and column repeats one limit of its range, which gives the largest
// intermediate sums.
size_t count_errors(Shape shape, bool is_below_128, bool uses_extremes, Random& random) {
  const auto fill = [&](auto* values, int min_value, int max_value) {
    const int extreme = random.next_below(2) ? min_value : max_value;
    for (size_t j = 0; j < shape.depth; ++j) {
      values[j] =
          uses_extremes ? extreme : min_value + int(random.next_below(max_value - min_value + 1));
    }
  };
  const size_t stride = round_up(shape.depth, 64);
  Matrix<std::uint8_t> rows(shape.row_count, stride, 0);
  std::vector<const std::uint8_t*> row_pointers;
  for (size_t i = 0; i < rows.rows; ++i) {
    fill(rows[i], 0, is_below_128 ? 127 : 255);
    row_pointers.push_back(rows[i]);
  }
  Matrix<std::int8_t> columns(shape.column_count, stride, 0);
  BytePanels panels(shape.column_count, shape.depth);
  for (size_t j = 0; j < columns.rows; ++j) {
    fill(columns[j], -kMaxSignedByte, kMaxSignedByte);
    panels.set_column(j, columns[j]);
  }

  const UnsignedRows left{row_pointers, std::int32_t(random.next_below(256)), is_below_128};
  Matrix<std::int32_t> products(rows.rows, round_up(columns.rows, kLanes));
  multiply_panels(left, panels, products);
  std::vector<std::int32_t> column_products(rows.rows);
  size_t error_count = 0;
  for (size_t j = 0; j < columns.rows; ++j) {
    multiply_column(left, {{columns[j], stride}, std::accumulate(columns[j], columns[j + 1], 0)},
                    column_products.data());
    for (size_t i = 0; i < rows.rows; ++i) {
      std::int64_t expected = 0;
      for (size_t k = 0; k < shape.depth; ++k)
        expected += (rows[i][k] - left.zero_point) * columns[j][k];
      error_count += (products[i][j] != expected) + (column_products[i] != expected);
    }
  }
  return error_count;
}

// With `uses_extremes`, every half block has a dot product of 32,704 or -32,704.
size_t count_bounded_errors(Shape shape, bool uses_extremes, Random& random) {
  const size_t depth = round_up(shape.depth, kBlockDepth);
  const auto fill = [&](auto* values, int zero_point, int extreme) {
    const int sign = random.next_below(2) ? 1 : -1;
    for (size_t j = 0; j < depth; ++j) {
      const int value = int(random.next_below(2 * extreme + 1)) - extreme;
      values[j] = zero_point + (uses_extremes ? sign * extreme : value);
    }
  };
  Matrix<std::uint8_t> rows(shape.row_count, depth);
  std::vector<const std::uint8_t*> row_pointers;
  for (size_t i = 0; i < rows.rows; ++i) {
    fill(rows[i], 128, 73);
    row_pointers.push_back(rows[i]);
  }
  Matrix<std::int8_t> columns(shape.column_count, depth);
  BlockPanels panels(shape.column_count, depth);
  for (size_t j = 0; j < columns.rows; ++j) {
    fill(columns[j], 0, 7);
    panels.set_column(j, columns[j]);
  }
  Matrix<std::int32_t> products(rows.rows, round_up(columns.rows, kLanes));
  multiply_bounded_panels({row_pointers, 128, false}, panels, products);
  size_t error_count = 0;
  for (size_t i = 0; i < rows.rows; ++i) {
    for (size_t j = 0; j < columns.rows; ++j) {
      std::int64_t expected = 0;
      for (size_t k = 0; k < depth; ++k) expected += (rows[i][k] - 128) * columns[j][k];
      error_count += products[i][j] != expected;
    }
  }
  return error_count;
}

}  // namespace

int main() {
  Random random(0);
  std::vector<Shape> shapes{{1, 1, 8}, {24, 256, 384}, {5, 17, kMaxByteDepth}};
  while (shapes.size() < 60) {
    shapes.push_back(
        {1 + random.next_below(30), 1 + random.next_below(130), 8 + 8 * random.next_below(40)});
  }
  size_t error_count = 0;
  for (const Shape shape : shapes) {
    for (const bool uses_extremes : {false, true}) {
      for (const bool is_below_128 : {false, true})
        error_count += count_errors(shape, is_below_128, uses_extremes, random);
      error_count += count_bounded_errors(shape, uses_extremes, random);
    }
  }
  std::printf("%s%s: %zu wrong products\n", kSimdNames[size_t(simd_level())].data(),
              has_byte_dot_product() ? "+dot" : "", error_count);
  return error_count != 0;
}
