#include "inputs.hpp"
#include "neighbors/dense_space.hpp"
#include "neighbors/projection_tree.hpp"

namespace nearfield::micro {
namespace {

using namespace neighbors;

// Scans 4,096 candidates for one block of queries, including the top-k selection.
void distance_tile(benchmark::State& state) {
  Context context(1);
  const Matrix<float> data = make_clusters(4096, state.range(0));
  const linalg::StandardizedRows rows(context, data.view(), linalg::RowNorm::none);
  const Array<Index> all_points = make_identity_permutation(data.rows);
  const DenseSpace space(context, rows, Norm::l2, all_points);
  const auto scanner = space.make_scanner(space);
  scanner->load({all_points.data(), kLanes});
  TopKSelector top_k(15);
  for (auto _ : state) {
    top_k.reset();
    scanner->scan(all_points, top_k);
    top_k.merge();
    benchmark::DoNotOptimize(top_k.rows());
  }
  report_rate(state, "pairs", kLanes * data.rows);
}
BENCHMARK(distance_tile)->ArgName("columns")->Arg(16)->Arg(50)->Arg(784);

// Selects the k smallest of 512 random scores in each lane.
void top_k_selection(benchmark::State& state) {
  Array<Key> keys(512 * kLanes);
  Random random(0);
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = make_key(random.uniform(), Index(i));
  TopKSelector top_k(state.range(0));
  for (auto _ : state) {
    top_k.reset();
    for (size_t i = 0; i < keys.size(); ++i) top_k.push(i % kLanes, keys[i]);
    top_k.merge();
    benchmark::DoNotOptimize(top_k.rows());
  }
  report_rate(state, "pushes", keys.size());
}
BENCHMARK(top_k_selection)->ArgName("k")->Arg(15)->Arg(90);

void projection_tree_build(benchmark::State& state) {
  Context context(1);
  const Matrix<float> sketch = make_clusters(state.range(0), kSketchColumns);
  for (auto _ : state) benchmark::DoNotOptimize(build_projection_tree(context, sketch, {}, 0));
  report_rate(state, "points", sketch.rows);
}
BENCHMARK(projection_tree_build)->ArgName("points")->Arg(70'000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace nearfield::micro
