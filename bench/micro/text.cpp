#include <cmath>

#include "inputs.hpp"
#include "text/classifier.hpp"
#include "text/skipgram_cbow.hpp"

namespace nearfield::micro {
namespace {

using namespace text;

constexpr size_t kWordCount = 50'000;

// Approximates Zipf's law: the probability of word w is proportional to 1 / w.
Index sample_zipf_word(Random& random) {
  return Index(std::pow(float(kWordCount), random.uniform())) - 1;
}

std::vector<double> make_zipf_counts(size_t word_count) {
  std::vector<double> counts(word_count);
  for (size_t word = 0; word < word_count; ++word) counts[word] = 1e6 / (word + 1);
  return counts;
}

Weights make_random_weights(size_t output_count, size_t dimension_count) {
  Context context(1);
  Weights weights{WeightTable(kWordCount, dimension_count, 1),
                  WeightTable(output_count, dimension_count, 1)};
  for (WeightTable* table : {&weights.input, &weights.output}) {
    table->initialize(context, {}, {}, 0.1f, 0);
  }
  return weights;
}

void word_windows(benchmark::State& state, bool is_cbow, Loss loss) {
  const size_t dimension_count = state.range(0);
  const std::vector<double> counts = make_zipf_counts(kWordCount);
  OutputLayer output_layer(loss, 5, counts, counts);
  const WindowModel model{is_cbow, dimension_count, 5, std::move(output_layer), {}, {}};
  Weights weights = make_random_weights(kWordCount, dimension_count);
  Random random(0);
  std::vector<Index> words(1 << 16);
  for (Index& word : words) word = sample_zipf_word(random);
  for (auto _ : state) {
    benchmark::DoNotOptimize(train_windows(model, words, 0.001f, Random(random.next_bits()),
                                           weights.input.shard_buffers[0],
                                           weights.output.shard_buffers[0]));
  }
  report_rate(state, "words", words.size());
}
BENCHMARK_CAPTURE(word_windows, skipgram, false, Loss::negative)
    ->ArgName("size")
    ->Arg(100)
    ->Arg(300);
BENCHMARK_CAPTURE(word_windows, cbow, true, Loss::negative)->ArgName("size")->Arg(100);
BENCHMARK_CAPTURE(word_windows, hierarchical, false, Loss::hierarchical)->ArgName("size")->Arg(100);

// Examples have 25 features and random labels, so that no update is skipped for a small error.
void classifier_steps(benchmark::State& state) {
  const size_t label_count = state.range(0), example_count = 4096;
  Context context(1);
  Random random(0);
  ExampleStore examples("/tmp");
  std::vector<TrainingTerm> terms(25);
  for (size_t example = 0; example < example_count; ++example) {
    for (TrainingTerm& term : terms) term = {{sample_zipf_word(random), 0.04f}, 1};
    examples.add(std::array{Index(random.next_below(label_count))}, terms);
  }
  const std::vector<double> counts = make_zipf_counts(label_count);
  const OutputLayer output_layer(Loss::softmax, 5, counts, counts);
  Weights weights = make_random_weights(label_count, 100);
  examples.for_each_shuffle_buffer(context, random, [&](std::span<const Example> shuffle_buffer) {
    for (auto _ : state) {
      benchmark::DoNotOptimize(train_examples(output_layer, shuffle_buffer, 100, {1e-4f, 1e-4f},
                                              random, weights.input.shard_buffers[0],
                                              weights.output.shard_buffers[0]));
    }
  });
  report_rate(state, "examples", example_count);
}
BENCHMARK(classifier_steps)->ArgName("labels")->Arg(2)->Arg(45);

// Splits a text at punctuation, and looks up each token in a vocabulary.
void tokenizing(benchmark::State& state) {
  const Tokenizer tokenizer([](char32_t) {
    Tokenizer::Page page{};
    for (char32_t code = '0'; code <= 'z'; ++code) page[code] = {Role::letter, code};
    return page;
  });
  Random random(0);
  Vocabulary words;
  std::string line, scratch;
  while (line.size() < 1 << 20) {
    line.append(words[words.add(std::to_string(77 * sample_zipf_word(random)))])
        .append(random.next_below(8) ? " " : ", ");
  }
  for (auto _ : state) {
    tokenizer.for_each_token(line, scratch,
                             [&](auto token) { benchmark::DoNotOptimize(words.find(token)); });
  }
  report_rate(state, "bytes", line.size());
}
BENCHMARK(tokenizing);

}  // namespace
}  // namespace nearfield::micro
