#include "linalg/byte_tile.hpp"

#include <chrono>
#include <vector>

#include "byte_peak.hpp"
#include "inputs.hpp"

namespace nearfield::micro {
namespace {

using namespace linalg;

// Multiply-adds per second of the tile's arithmetic alone, with no loads or stores.
double measure_peak_rate() {
  double peak_rate = 0;
  for (int repeat = 0; repeat < 20; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    const auto product_count = static_cast<double>(repeat_byte_products(500'000));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    peak_rate = std::max(peak_rate, product_count / elapsed.count());
  }
  return peak_rate;
}

// Multiplies one strip of rows by a cell of 256 columns, as the neighbor search does.
void byte_tile(benchmark::State& state) {
  constexpr size_t kColumnCount = 256;
  const size_t depth = state.range(0);
  Random random(0);
  Matrix<std::uint8_t> rows(kByteTileRows, depth);
  for (std::uint8_t& value : rows.values) value = static_cast<std::uint8_t>(random.next_below(64));
  std::vector<const std::uint8_t*> row_pointers;
  for (size_t row = 0; row < rows.rows; ++row) row_pointers.push_back(rows[row]);
  BytePanels panels(kColumnCount, depth);
  for (size_t column = 0; column < kColumnCount; ++column)
    panels.set_column(column, reinterpret_cast<const std::int8_t*>(rows[column % rows.rows]));
  Matrix<std::int32_t> products(rows.rows, kColumnCount);
  for (auto _ : state) {
    multiply_panels({row_pointers, 64, true}, panels, products);
    benchmark::DoNotOptimize(products.values.data());
  }
  const size_t product_count = products.values.size() * depth;
  report_rate(state, "multiply_adds", product_count);
  state.counters["percent_of_peak"] = {100 * product_count / measure_peak_rate(),
                                       benchmark::Counter::kIsIterationInvariantRate};
}
BENCHMARK(byte_tile)->ArgName("depth")->Arg(128)->Arg(384)->Arg(768)->Arg(1536);

}  // namespace
}  // namespace nearfield::micro
