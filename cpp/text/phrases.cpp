#include "text/phrases.hpp"

#include <cmath>

#include "text/key_map.hpp"

namespace nearfield::text {
namespace {

std::uint64_t make_pair_key(Index first, Index second) {
  return std::uint64_t(first + 1) << 32 | second;
}

}  // namespace

std::vector<Phrase> find_phrases(Context& context, const Corpus& corpus, std::int64_t min_count,
                                 double threshold, size_t max_pair_count) {
  KeyMap pair_counts;
  std::int64_t pruning_threshold = 2;
  // A ring buffer that delays each increment until the slot of its key has been prefetched.
  std::array<std::uint64_t, 16> pending_keys{};
  size_t ring_position = 0;
  const auto count_pair = [&](std::uint64_t key) {
    pair_counts.prefetch_slot(key);
    if (const std::uint64_t oldest_key =
            std::exchange(pending_keys[ring_position++ % pending_keys.size()], key)) {
      ++pair_counts[oldest_key];
    }
    if (pair_counts.size() <= max_pair_count) return;
    pair_counts.erase_values_below(pruning_threshold);
    pruning_threshold += 2 * pair_counts.size() > max_pair_count;
  };
  Index previous = kNone;
  corpus.scan(context, [&](Index token) {
    if (token == kEndOfText || corpus.counts[token] < min_count) token = kNone;
    if (previous != kNone && token != kNone) count_pair(make_pair_key(previous, token));
    previous = token;
  });
  for (size_t i = 0; i < pending_keys.size(); ++i) count_pair(0);

  const auto token_count = static_cast<double>(corpus.spool.size() - corpus.text_count);
  std::vector<Phrase> phrases;
  pair_counts.for_each_entry([&](std::uint64_t key, std::int64_t pair_count) {
    if (pair_count < min_count) return;
    const Phrase pair{Index((key >> 32) - 1), Index(key & 0xffffffff)};
    const double expected_count = corpus.counts[pair[0]] * (corpus.counts[pair[1]] / token_count);
    if (std::log(pair_count / expected_count) >= threshold * std::log(token_count / pair_count)) {
      phrases.push_back(pair);
    }
  });
  std::sort(phrases.begin(), phrases.end());
  return phrases;
}

void join_phrases(Context& context, Corpus& corpus, std::span<const Phrase> phrases) {
  KeyMap phrase_ids;  // token ID of each phrase, plus one
  for (const auto [first, second] : phrases) {
    const std::string name =
        std::string(corpus.tokens[first]).append("_").append(corpus.tokens[second]);
    phrase_ids[make_pair_key(first, second)] = corpus.tokens.add(name) + 1;
  }
  corpus.counts.resize(corpus.tokens.size());

  // The corpus only shrinks, so the write offset never passes the read offset.
  std::vector<Index> output;
  size_t written_count = 0;
  const auto flush_output = [&] {
    corpus.spool.write(written_count, output);
    written_count += output.size();
    output.clear();
  };
  Index previous = kNone;
  corpus.scan(context, [&](Index token) {
    const bool is_pair = previous != kNone && token != kEndOfText;
    if (const Index phrase =
            is_pair ? Index(phrase_ids.get(make_pair_key(previous, token)) - 1) : kNone;
        phrase != kNone) {
      --corpus.counts[previous], --corpus.counts[token], ++corpus.counts[phrase];
      output.back() = phrase;
      previous = kNone;
    } else {
      if (output.size() >= 1 << 14) flush_output();
      output.push_back(previous = token);
    }
  });
  flush_output();
  corpus.spool.truncate(written_count);
}

}  // namespace nearfield::text
