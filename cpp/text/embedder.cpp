#include "text/embedder.hpp"

namespace nearfield::text {
namespace {

constexpr size_t kBagsPerBatch = 128;

struct BagBatch {
  void add(std::span<const Index> bag) {
    features.insert(features.end(), bag.begin(), bag.end());
    end_offsets.push_back(features.size());
  }

  std::vector<Index> features;
  std::vector<size_t> end_offsets;
};

}  // namespace

Matrix<float> Embedder::embed_words(Context& context, const Vocabulary& query_words) const {
  Matrix<float> vectors(query_words.size(), table.columns);
  parallel_for(context, query_words.size(), kBagsPerBatch, [&](Chunk chunk) {
    FeatureExtractor extractor(words, ngrams);
    BagBatch bags;
    for (size_t word = chunk.begin; word < chunk.end; ++word) {
      bags.add(extractor.extract_word_features(query_words[word]));
    }
    average_bags(*this, bags.features, bags.end_offsets,
                 vectors.view().slice(chunk.begin, chunk.end));
  });
  return vectors;
}

void Embedder::embed_texts(
    Context& context, const Tokenizer& tokenizer, const TextBatch& batch,
    const std::function<void(size_t, MatrixView<const float>)>& consume) const {
  const std::vector<TextBatch::Part>& parts = batch.parts();
  std::vector<size_t> text_offsets{0};
  for (size_t part_index = 0; part_index < parts.size(); ++part_index) {
    if (parts[part_index].is_last) text_offsets.push_back(part_index + 1);
  }
  const size_t text_count = text_offsets.size() - 1;
  const size_t grain = std::min(kBagsPerBatch, 1 + (text_count << 14) / (batch.byte_count() + 1));
  parallel_for(context, text_count, grain, [&](Chunk chunk) {
    FeatureExtractor extractor(words, ngrams);
    BagBatch bags;
    std::string scratch;
    for (size_t part_index = text_offsets[chunk.begin]; part_index < text_offsets[chunk.end];
         ++part_index) {
      batch.for_each_token(parts[part_index], tokenizer, scratch, [&](std::string_view token) {
        if (!label_tokens || label_tokens->find(token) == kNone) extractor.add_token(token);
      });
      if (parts[part_index].is_last) bags.add(extractor.finish_text());
      if (!parts[part_index].is_last && !parts[part_index].is_token) {
        context.checkpoint(chunk.worker);
      }
    }
    Matrix<float> vectors(bags.end_offsets.size(), round_up(table.columns, kLanes), 0.0f);
    average_bags(*this, bags.features, bags.end_offsets, vectors);
    consume(chunk.begin, vectors);
  });
}

}  // namespace nearfield::text
