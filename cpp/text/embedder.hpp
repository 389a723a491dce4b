// Embeds words and texts as the mean of their features' rows in a trained model.
#pragma once

#include <functional>

#include "base/dispatch.hpp"
#include "base/parallel.hpp"
#include "text/features.hpp"
#include "text/texts.hpp"

namespace nearfield::text {

struct Embedder {
  const Vocabulary& words;
  NgramOptions ngrams;
  std::span<const Index> feature_rows;  // row of each feature in `table`, or kNone
  MatrixView<const float> table;
  // A feature without a row counts as a zero vector. A pruned model excludes it from the mean.
  bool is_pruned = false;
  // Tokens that are labels although they do not start with kLabelPrefix. They are not features.
  const Vocabulary* label_tokens = nullptr;

  Matrix<float> embed_words(Context& context, const Vocabulary& query_words) const;

  // Calls consume(first text index, vectors) for consecutive ranges of the batch's texts, from
  // several threads. The vectors are zero-padded to a multiple of kLanes.
  void embed_texts(Context& context, const Tokenizer& tokenizer, const TextBatch& batch,
                   const std::function<void(size_t, MatrixView<const float>)>& consume) const;
};

// Sets means[b] to the mean row of features[bag_ends[b - 1]:bag_ends[b]]. Overwrites `features`.
extern const Kernel<void(const Embedder& embedder, std::span<Index> features,
                         std::span<const size_t> bag_ends, MatrixView<float> means)>
    average_bags;

}  // namespace nearfield::text
