#include "text/features.hpp"

namespace nearfield::text {

std::span<const Index> FeatureExtractor::extract_word_features(std::string_view word) {
  add_word(word, vocabulary_.find(word));
  return flush_features();
}

std::span<const Index> FeatureExtractor::finish_text() {
  add_token(kEndToken, compute_hash(kEndToken), end_token_id_);
  const auto sign_extend_hash = [&](size_t index) {
    return std::uint64_t(std::int32_t(token_hashes_[index]));
  };
  for (size_t first = 0; first < token_hashes_.size(); ++first) {
    std::uint64_t hash = sign_extend_hash(first);
    for (size_t last = first + 1;
         last < std::min(token_hashes_.size(), first + ngrams_.max_word_ngram_length); ++last) {
      hash = hash * 116049371 + sign_extend_hash(last);
      add_bucket(static_cast<std::uint32_t>(hash % ngrams_.bucket_count));
    }
  }
  token_hashes_.clear();
  has_end_token_ = false;
  return flush_features();
}

// Adds the character n-grams of "<token>", except for the single brackets.
void FeatureExtractor::add_subwords(std::string_view token) {
  bracketed_token_.assign(1, '<').append(token).push_back('>');
  const std::string_view word = bracketed_token_;
  const auto is_continuation_byte = [&](size_t index) {
    return index < word.size() && (word[index] & 0xc0) == 0x80;
  };
  for (size_t begin = 0; begin < word.size(); ++begin) {
    if (is_continuation_byte(begin)) continue;
    Hash hash = kEmptyHash;
    for (size_t end = begin, length = 1; end < word.size() && length <= ngrams_.max_subword_length;
         ++length) {
      do hash = extend_hash(hash, word[end++]);
      while (is_continuation_byte(end));
      const bool is_bracket = length == 1 && (begin == 0 || end == word.size());
      if (length >= ngrams_.min_subword_length && !is_bracket) {
        add_bucket(hash % ngrams_.bucket_count);
      }
    }
  }
}

std::span<const Index> FeatureExtractor::flush_features() {
  flushed_features_.swap(features_);
  features_.clear();
  return flushed_features_;
}

}  // namespace nearfield::text
