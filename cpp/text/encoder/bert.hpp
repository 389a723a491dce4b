// The forward pass of BERT (Devlin et al., 2019), pooled to one vector per sequence.
#pragma once

#include "base/parallel.hpp"
#include "text/encoder/activations.hpp"
#include "text/encoder/quantized_linear.hpp"

namespace nearfield::text {

struct BertLayer {
  QuantizedLinear query_key_value, attention_output;
  LayerNorm attention_norm;
  QuantizedLinear intermediate, output;
  LayerNorm output_norm;
};

struct BertModel {
  MatrixView<const float> token_embeddings;
  MatrixView<const float> position_embeddings;  // including the embedding of the first segment
  LayerNorm embedding_norm;
  std::vector<BertLayer> layers;  // at least one, all of the same shape
  size_t head_count;
};

enum class Pooling { mean, first_token, max };

struct PoolingOptions {
  Pooling mode;
  size_t skipped_count;  // leading tokens that the mean and the maximum exclude
};

// Sequence i is token_ids[offsets[i] : offsets[i + 1]].
struct Sequences {
  const Index* token_ids;
  std::span<const Offset> offsets;
};

// Returns one vector per sequence, whose bits do not depend on the other sequences. A sequence must
// be longer than pooling.skipped_count, and no longer than the position embeddings.
Matrix<float> encode_sequences(Context& context, const BertModel& model, Sequences sequences,
                               PoolingOptions pooling);

}  // namespace nearfield::text
