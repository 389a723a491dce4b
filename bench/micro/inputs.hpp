// Synthetic inputs for the microbenchmarks, all of which run on one thread.
#pragma once

#include <benchmark/benchmark.h>

#include "base/random.hpp"

namespace nearfield::micro {

// Returns points in 50 clusters, within about `scale` of the origin.
inline Matrix<float> make_clusters(size_t row_count, size_t column_count, float scale = 1) {
  Matrix<float> points(row_count, column_count);
  Random noise(1);
  for (size_t row = 0; row < row_count; ++row) {
    Random center(0, 0, row * 50 / row_count);
    for (size_t j = 0; j < column_count; ++j) {
      points[row][j] = scale * (center.uniform() + 0.2f * (noise.uniform() - noise.uniform()));
    }
  }
  return points;
}

// Reports the throughput in items per second as the counter `counter_name`.
inline void report_rate(benchmark::State& state, const char* counter_name,
                        size_t items_per_iteration) {
  state.counters[counter_name] = {static_cast<double>(items_per_iteration),
                                  benchmark::Counter::kIsIterationInvariantRate};
}

}  // namespace nearfield::micro
