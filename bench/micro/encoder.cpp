// The sentence encoder's kernels, at the sizes of all-MiniLM-L6-v2.
#include "inputs.hpp"
#include "text/encoder/attention.hpp"
#include "text/encoder/bert.hpp"

namespace nearfield::micro {
namespace {

using namespace text;

constexpr size_t kHiddenSize = 384, kIntermediateSize = 1536, kHeadCount = 12;

Matrix<float> make_noise(size_t row_count, size_t column_count, float scale = 1) {
  Matrix<float> noise(row_count, column_count);
  Random random(0);
  for (float& value : noise.values) value = scale * (random.uniform() - random.uniform());
  return noise;
}

QuantizedLinear make_linear(size_t input_size, size_t output_size) {
  return {make_noise(output_size, input_size, 0.1f), make_noise(1, output_size)[0]};
}

LayerNorm make_layer_norm() {
  return {Array<float>(kHiddenSize, 1), Array<float>(kHiddenSize, 0), kHiddenSize, 1e-12f};
}

// Includes the conversion of the products to floats.
void encoder_linear(benchmark::State& state) {
  constexpr size_t kTokenCount = 96;
  const size_t input_size = state.range(0), output_size = state.range(1);
  const QuantizedLinear linear = make_linear(input_size, output_size);
  Matrix<float> tokens = make_noise(kTokenCount, input_size), output(1, output_size);
  QuantizedRows inputs(kTokenCount, input_size);
  for (size_t row = 0; row < kTokenCount; ++row) inputs.set_row(row, tokens[row]);
  Array<std::int32_t> products(QuantizedLinear::kStripRows * output_size);
  for (auto _ : state) {
    linear.apply(
        inputs, kTokenCount, products.data(), [&](size_t) { return output[0]; },
        [&](size_t) { benchmark::DoNotOptimize(output[0]); });
  }
  report_rate(state, "multiply_adds", kTokenCount * input_size * output_size);
}
BENCHMARK(encoder_linear)->ArgNames({"inputs", "outputs"})->Args({384, 1536})->Args({1536, 384});

void encoder_gelu_and_quantize(benchmark::State& state) {
  const Matrix<float> source = make_noise(1, kIntermediateSize, 4);
  Array<float> row(kIntermediateSize);
  Array<std::uint8_t> codes(kIntermediateSize);
  for (auto _ : state) {
    std::copy_n(source[0], row.size(), row.data());
    apply_gelu(row);
    benchmark::DoNotOptimize(quantize_row(row, kInputLimits, codes.data()));
  }
  report_rate(state, "values", row.size());
}
BENCHMARK(encoder_gelu_and_quantize);

void encoder_layer_norm(benchmark::State& state) {
  const LayerNorm norm = make_layer_norm();
  Matrix<float> rows = make_noise(2, kHiddenSize);
  for (auto _ : state) add_and_normalize(norm, rows[0], rows[1]);
  report_rate(state, "values", kHiddenSize);
}
BENCHMARK(encoder_layer_norm);

void encoder_attention(benchmark::State& state) {
  const size_t length = state.range(0);
  Matrix<float> tokens = make_noise(length, 3 * kHiddenSize);
  AttentionWorkspace workspace(kHeadCount, kHiddenSize / kHeadCount, length);
  for (auto _ : state) apply_attention(tokens, workspace);
  report_rate(state, "tokens", length);
}
BENCHMARK(encoder_attention)->ArgName("length")->Arg(14)->Arg(256);

void encoder_forward_pass(benchmark::State& state) {
  constexpr size_t kTokenCount = 1536;
  const Matrix<float> embeddings = make_noise(kTokenCount, kHiddenSize);
  BertModel model{embeddings, embeddings, make_layer_norm(), {}, kHeadCount};
  while (model.layers.size() < 6) {
    model.layers.push_back({make_linear(kHiddenSize, 3 * kHiddenSize),
                            make_linear(kHiddenSize, kHiddenSize), make_layer_norm(),
                            make_linear(kHiddenSize, kIntermediateSize),
                            make_linear(kIntermediateSize, kHiddenSize), make_layer_norm()});
  }
  const Array<Index> token_ids = make_identity_permutation(kTokenCount);
  std::vector<Offset> offsets;
  for (size_t offset = 0; offset <= kTokenCount; offset += state.range(0))
    offsets.push_back(offset);
  Context context(1);
  for (auto _ : state) {
    benchmark::DoNotOptimize(
        encode_sequences(context, model, {token_ids.data(), offsets}, {Pooling::mean, 0}));
  }
  report_rate(state, "tokens", kTokenCount);
}
BENCHMARK(encoder_forward_pass)->ArgName("length")->Arg(16)->Arg(256);

}  // namespace
}  // namespace nearfield::micro
