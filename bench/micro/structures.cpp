#include <map>
#include <queue>

#include "inputs.hpp"
#include "structures/huffman_coder.hpp"
#include "structures/josephus.hpp"
#include "structures/min_heap.hpp"
#include "structures/search_tree.hpp"

namespace nearfield::micro {
namespace {

using namespace structures;

constexpr size_t kKeyCount = 1'000'000;

std::vector<double> generate_keys(bool sorted) {
  std::vector<double> result(kKeyCount);
  Random random(0);
  for (double& key : result) key = static_cast<double>(random.next_bits());
  if (sorted) std::sort(result.begin(), result.end());
  return result;
}

// Pushes all keys, then pops them in sorted order.
template <class Heap>
void benchmark_heap(benchmark::State& state) {
  const std::vector<double> input = generate_keys(false);
  for (auto _ : state) {
    Heap queue;
    for (const double key : input) queue.push(key);
    while (queue.size() > 0) queue.pop();
    benchmark::DoNotOptimize(queue);
  }
  report_rate(state, "keys", kKeyCount);
}
using StandardHeap = std::priority_queue<double, std::vector<double>, std::greater<>>;
BENCHMARK(benchmark_heap<MinHeap<double>>)->Name("heap<MinHeap>")->Unit(benchmark::kMillisecond);
BENCHMARK(benchmark_heap<StandardHeap>)
    ->Name("heap<std::priority_queue>")
    ->Unit(benchmark::kMillisecond);

void benchmark_search_tree(benchmark::State& state) {
  const std::vector<double> input = generate_keys(state.range(0));
  for (auto _ : state) {
    SearchTree<double, int> tree;
    for (const double key : input) tree.insert(key, 0);
    while (tree.size() > 0) tree.remove(tree.find_extreme(tree.root(), tree.kLeft));
    benchmark::DoNotOptimize(tree);
  }
  report_rate(state, "keys", kKeyCount);
}
BENCHMARK(benchmark_search_tree)
    ->Name("search_tree")
    ->ArgName("sorted")
    ->Arg(0)
    ->Arg(1)
    ->Unit(benchmark::kMillisecond);

void benchmark_standard_map(benchmark::State& state) {
  const std::vector<double> input = generate_keys(state.range(0));
  for (auto _ : state) {
    std::map<double, int> tree;
    for (const double key : input) tree.emplace(key, 0);
    while (!tree.empty()) tree.erase(tree.begin());
    benchmark::DoNotOptimize(tree);
  }
  report_rate(state, "keys", kKeyCount);
}
BENCHMARK(benchmark_standard_map)
    ->Name("std::map")
    ->ArgName("sorted")
    ->Arg(0)
    ->Arg(1)
    ->Unit(benchmark::kMillisecond);

std::vector<double> make_zipf_weights(size_t symbol_count) {
  std::vector<double> weights(symbol_count);
  for (size_t symbol = 0; symbol < symbol_count; ++symbol) weights[symbol] = 1.0 / (symbol + 1);
  return weights;
}

void benchmark_huffman_build(benchmark::State& state) {
  const std::vector<double> weights = make_zipf_weights(kKeyCount);
  for (auto _ : state) benchmark::DoNotOptimize(HuffmanTree(weights).root());
  report_rate(state, "symbols", kKeyCount);
}
BENCHMARK(benchmark_huffman_build)->Name("huffman_build")->Unit(benchmark::kMillisecond);

void benchmark_huffman_coding(benchmark::State& state) {
  Context context(1);
  const HuffmanCoder coder(HuffmanTree(make_zipf_weights(256)));
  Array<Index> symbols(kKeyCount);
  Random random(0);
  for (Index& symbol : symbols) symbol = Index(random.next_below(1 + random.next_below(256)));
  const Array<std::uint8_t> message = coder.encode(context, symbols);
  for (auto _ : state) {
    benchmark::DoNotOptimize(state.range(0) ? coder.decode(context, message).size()
                                            : coder.encode(context, symbols).size());
  }
  report_rate(state, "symbols", kKeyCount);
}
BENCHMARK(benchmark_huffman_coding)
    ->Name("huffman_coding")
    ->ArgName("decode")
    ->Arg(0)
    ->Arg(1)
    ->Unit(benchmark::kMillisecond);

template <auto solve>
void benchmark_josephus(benchmark::State& state) {
  Context context(1);
  for (auto _ : state) benchmark::DoNotOptimize(solve(context, kKeyCount, state.range(0)));
  report_rate(state, "people", kKeyCount);
}
BENCHMARK(benchmark_josephus<simulate_josephus_order>)
    ->Name("josephus_order/circle")
    ->ArgName("m")
    ->Arg(3)
    ->Arg(30)
    ->Unit(benchmark::kMillisecond);
BENCHMARK(benchmark_josephus<select_josephus_order>)
    ->Name("josephus_order/counts")
    ->ArgName("m")
    ->Arg(3)
    ->Arg(999'983)
    ->Unit(benchmark::kMillisecond);
BENCHMARK(benchmark_josephus<find_josephus_survivor>)
    ->Name("josephus_survivor")
    ->ArgName("m")
    ->Arg(999'983)
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace nearfield::micro
