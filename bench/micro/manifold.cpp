#include "inputs.hpp"
#include "manifold/attraction.hpp"
#include "manifold/largevis_step.hpp"
#include "manifold/layout.hpp"
#include "manifold/repulsion.hpp"

namespace nearfield::micro {
namespace {

using namespace manifold;

constexpr size_t kPointCount = 70'000;
constexpr float kLayoutWidth = 150;
constexpr float kAngle = 0.7f;

// Each vertex has edges to `degree` of the next 2,000 vertices, as in a locality order.
Sparse make_banded_graph(size_t degree) {
  const size_t entry_count = kPointCount * degree;
  Sparse graph{Array<Offset>(kPointCount + 1), Array<Index>(entry_count + kLanes, 0),
               Array<float>(entry_count + kLanes, 1.0f / static_cast<float>(entry_count))};
  Random random(0);
  for (size_t row = 0; row <= kPointCount; ++row) graph.offsets[row] = Offset(row * degree);
  for (size_t offset = 0; offset < entry_count; ++offset) {
    graph.indices[offset] = Index((offset / degree + 1 + random.next_below(2000)) % kPointCount);
  }
  return graph;
}

void barnes_hut_tree_build(benchmark::State& state) {
  Context context(1);
  const Matrix<float> layout = make_clusters(kPointCount, 2, kLayoutWidth);
  for (auto _ : state) {
    BarnesHutTree tree(kPointCount, 2);
    tree.sort(context, layout);
    tree.refit(context, layout, kAngle);
    benchmark::DoNotOptimize(tree.levels().data());
  }
  report_rate(state, "points", kPointCount);
}
BENCHMARK(barnes_hut_tree_build)->Unit(benchmark::kMillisecond);

// One iteration's refit and traversal of a sorted tree.
void repulsion(benchmark::State& state) {
  Context context(1);
  const Matrix<float> layout = make_clusters(kPointCount, 2, kLayoutWidth);
  Matrix<float> forces(kPointCount, 2);
  Repulsion compute_repulsion(context, kPointCount, 2, kAngle);
  compute_repulsion(layout, forces);
  for (auto _ : state) benchmark::DoNotOptimize(compute_repulsion(layout, forces));
  report_rate(state, "points", kPointCount);
}
BENCHMARK(repulsion)->Unit(benchmark::kMillisecond);

void attraction(benchmark::State& state) {
  const Matrix<float> layout = make_clusters(kPointCount, 2, kLayoutWidth);
  const Sparse graph = make_banded_graph(50);
  Matrix<float> forces(kPointCount, 2);
  for (auto _ : state) {
    compute_attraction(graph.view(), layout.view(), 0, forces.view());
    benchmark::ClobberMemory();
  }
  report_rate(state, "edges", graph.view().entries());
}
BENCHMARK(attraction)->Unit(benchmark::kMillisecond);

// One round of LargeVis. A step is one edge and five negative samples.
void negative_sampling_steps(benchmark::State& state) {
  Context context(1);
  const Matrix<float> layout = make_clusters(kPointCount, get_stride(state.range(0)), 30);
  const Sparse graph = make_banded_graph(50);
  EdgeSamples edges(kPointCount);
  edges.draw(context, graph.view(), 0);
  NegativeSamples negatives(context, graph.view(), layout.columns);
  Random random(0);
  negatives.draw(layout, random);
  const RoundParameters round{.layout = layout,
                              .dimensions = layout.columns,
                              .edges = edges,
                              .negatives = negatives,
                              .first_step = 0,
                              .step_count = 16,
                              .negatives_per_step = 5,
                              .gamma = 7,
                              .learning_rate = 1,
                              .seed = 0};
  Matrix<float> next_layout(layout.rows, layout.columns);
  for (auto _ : state) {
    run_largevis_steps(round, 0, kPointCount, next_layout.view());
    benchmark::ClobberMemory();
  }
  report_rate(state, "steps", kPointCount * round.step_count);
}
BENCHMARK(negative_sampling_steps)
    ->ArgName("dimensions")
    ->Arg(2)
    ->Arg(8)
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace nearfield::micro
