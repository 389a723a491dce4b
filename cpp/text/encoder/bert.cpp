#include "text/encoder/bert.hpp"

#include <functional>

#include "text/encoder/attention.hpp"

namespace nearfield::text {
namespace {

// A thread takes whole sequences, without padding, and runs all layers on them.
constexpr size_t kBatchTokens = 192;

// The activations of one thread's batch.
class BatchEncoder {
 public:
  BatchEncoder(const BertModel& model, size_t capacity)
      : model_(model),
        hidden_size_(model.token_embeddings.columns),
        hidden_(capacity, get_padded_size(hidden_size_)),
        projections_(capacity, model.layers[0].query_key_value.padded_output_size()),
        inputs_(capacity, hidden_.columns),
        intermediates_(capacity, model.layers[0].intermediate.padded_output_size()),
        row_(std::max(projections_.columns, model.layers[0].intermediate.padded_output_size())),
        products_(QuantizedLinear::kStripRows * row_.size()),
        attention_(model.head_count, hidden_size_ / model.head_count, capacity) {}

  void encode(Sequences batch, PoolingOptions pooling, MatrixView<float> vectors,
              const std::function<void()>& checkpoint) {
    const size_t token_count = batch.offsets.back() - batch.offsets[0];
    const auto get_tokens = [&](Matrix<float>& matrix, size_t sequence) {
      return matrix.view().slice(batch.offsets[sequence] - batch.offsets[0],
                                 batch.offsets[sequence + 1] - batch.offsets[0]);
    };
    for (size_t i = 0; i < vectors.rows; ++i)
      embed_tokens(batch.token_ids + batch.offsets[i], get_tokens(hidden_, i));
    quantize_inputs(hidden_, token_count);
    for (const BertLayer& layer : model_.layers) {
      layer.query_key_value.apply(
          inputs_, token_count, products_.data(), [&](size_t token) { return projections_[token]; },
          [](size_t) {});
      for (size_t i = 0; i < vectors.rows; ++i)
        apply_attention(get_tokens(projections_, i), attention_);
      checkpoint();
      update_tokens(layer, token_count);
    }
    for (size_t i = 0; i < vectors.rows; ++i)
      pool_tokens(get_tokens(hidden_, i), pooling, vectors[i]);
  }

 private:
  void copy_padded(const float* features, float* destination) const {
    std::fill(std::copy_n(features, hidden_size_, destination), destination + hidden_.columns, 0);
  }

  void embed_tokens(const Index* token_ids, MatrixView<float> tokens) {
    for (size_t position = 0; position < tokens.rows; ++position) {
      copy_padded(model_.token_embeddings[token_ids[position]], tokens[position]);
      copy_padded(model_.position_embeddings[position], row_.data());
      add_and_normalize(model_.embedding_norm, tokens[position], row_.data());
    }
  }

  void quantize_inputs(const Matrix<float>& source, size_t token_count) {
    for (size_t token = 0; token < token_count; ++token) {
      copy_padded(source[token], row_.data());
      inputs_.set_row(token, row_.data());
    }
  }

  // The part of a layer that follows the attention.
  void update_tokens(const BertLayer& layer, size_t token_count) {
    float* const row = row_.data();
    const auto apply = [&](const QuantizedLinear& linear, const QuantizedRows& inputs,
                           auto consume) {
      linear.apply(inputs, token_count, products_.data(), [&](size_t) { return row; }, consume);
    };
    quantize_inputs(projections_, token_count);
    apply(layer.attention_output, inputs_, [&](size_t token) {
      add_and_normalize(layer.attention_norm, hidden_[token], row);
      inputs_.set_row(token, row);
    });
    apply(layer.intermediate, inputs_, [&](size_t token) {
      apply_gelu({row, layer.intermediate.padded_output_size()});
      intermediates_.set_row(token, row);
    });
    apply(layer.output, intermediates_, [&](size_t token) {
      add_and_normalize(layer.output_norm, hidden_[token], row);
      inputs_.set_row(token, row);
    });
  }

  void pool_tokens(MatrixView<const float> tokens, PoolingOptions pooling, float* vector) const {
    tokens = pooling.mode == Pooling::first_token
                 ? tokens.slice(0, 1)
                 : tokens.slice(pooling.skipped_count, tokens.rows);
    std::copy_n(tokens[0], hidden_size_, vector);
    for (size_t token = 1; token < tokens.rows; ++token) {
      for (size_t j = 0; j < hidden_size_; ++j) {
        vector[j] = pooling.mode == Pooling::max ? std::max(vector[j], tokens[token][j])
                                                 : vector[j] + tokens[token][j];
      }
    }
    if (pooling.mode != Pooling::mean) return;
    for (size_t j = 0; j < hidden_size_; ++j) vector[j] /= float(tokens.rows);
  }

  const BertModel& model_;
  size_t hidden_size_;
  Matrix<float> hidden_, projections_;
  QuantizedRows inputs_, intermediates_;
  Array<float> row_;
  Array<std::int32_t> products_;
  AttentionWorkspace attention_;
};

// Returns the first sequence of each batch, followed by the sequence count.
std::vector<size_t> split_into_batches(std::span<const Offset> offsets, size_t max_token_count) {
  std::vector<size_t> bounds{0};
  for (size_t sequence = 1; sequence + 1 < offsets.size(); ++sequence) {
    if (size_t(offsets[sequence + 1] - offsets[bounds.back()]) > max_token_count)
      bounds.push_back(sequence);
  }
  bounds.push_back(offsets.size() - 1);
  return bounds;
}

}  // namespace

Matrix<float> encode_sequences(Context& context, const BertModel& model, Sequences sequences,
                               PoolingOptions pooling) {
  const std::span<const Offset> offsets = sequences.offsets;
  const std::vector<size_t> bounds = split_into_batches(
      offsets, std::min(kBatchTokens, ceil_div(offsets.back(), context.threads())));
  const size_t batch_count = bounds.size() - 1;
  size_t capacity = 0;
  for (size_t batch = 0; batch < batch_count; ++batch)
    capacity = std::max<size_t>(capacity, offsets[bounds[batch + 1]] - offsets[bounds[batch]]);

  Matrix<float> vectors(offsets.size() - 1, model.token_embeddings.columns);
  PerWorker<BatchEncoder> encoders(context);
  parallel_for(context, batch_count, 1, [&](Chunk chunk) {
    const size_t begin = bounds[chunk.index], end = bounds[chunk.index + 1];
    if (chunk.worker == 0)
      context.progress.report("encoding", double(offsets[begin]) / offsets.back());
    encoders.get(chunk, model, capacity)
        .encode({sequences.token_ids, offsets.subspan(begin, end - begin + 1)}, pooling,
                vectors.view().slice(begin, end), [&] { context.checkpoint(chunk.worker); });
  });
  context.progress.report("encoding", 1);
  return vectors;
}

}  // namespace nearfield::text
