// fastText's features: words, and the hash buckets of character and word n-grams.
#pragma once

#include "text/tokenizer.hpp"
#include "text/vocabulary.hpp"

namespace nearfield::text {

inline constexpr std::string_view kEndToken = "</s>";  // terminates each text of a classifier

struct NgramOptions {
  size_t min_subword_length = 0, max_subword_length = 0;  // in characters; 0 disables subwords
  size_t max_word_ngram_length = 1;                       // in words; 1 disables word n-grams
  std::uint32_t bucket_count = 0;  // must be positive if either type of n-gram is enabled
};

// Extracts the bag of features of a word or a text. Feature w is word w of the vocabulary, and the
// buckets follow the words. A feature is listed once per occurrence.
class FeatureExtractor {
 public:
  FeatureExtractor(const Vocabulary& vocabulary, const NgramOptions& ngrams)
      : vocabulary_(vocabulary), ngrams_(ngrams), end_token_id_(vocabulary.find(kEndToken)) {}

  size_t feature_count() const { return vocabulary_.size() + ngrams_.bucket_count; }

  // Returns the word's ID, if it has one, and its subwords. The result is valid until the next
  // call.
  std::span<const Index> extract_word_features(std::string_view word);

  // Appends a token to the current text. `word` is its ID or kNone. As in fastText, labels and all
  // tokens after a literal kEndToken are ignored.
  void add_token(std::string_view token, Hash hash, Index word) {
    if (has_end_token_ || token.starts_with(kLabelPrefix)) return;
    has_end_token_ = token == kEndToken;
    token_hashes_.push_back(hash);
    add_word(token, word);
  }
  void add_token(std::string_view token) {
    const Hash hash = compute_hash(token);
    add_token(token, hash, vocabulary_.find(token, hash));
  }
  std::span<const Index> finish_text();

 private:
  void add_word(std::string_view token, Index word) {
    if (word != kNone) features_.push_back(word);
    if (ngrams_.max_subword_length > 0 && token != kEndToken) add_subwords(token);
  }
  void add_subwords(std::string_view token);
  void add_bucket(std::uint32_t bucket) { features_.push_back(Index(vocabulary_.size() + bucket)); }
  std::span<const Index> flush_features();

  const Vocabulary& vocabulary_;
  NgramOptions ngrams_;
  Index end_token_id_;
  bool has_end_token_ = false;
  std::vector<Index> features_, flushed_features_;
  std::vector<Hash> token_hashes_;
  std::string bracketed_token_;
};

// One term of the weighted sum of rows that represents a bag.
struct Term {
  Index row;
  float weight;
};

}  // namespace nearfield::text
