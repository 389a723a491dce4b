#include "text/word2vec.hpp"

#include <numeric>

#include "text/row_sharing.hpp"
#include "text/skipgram_cbow.hpp"

namespace nearfield::text {
namespace {

constexpr size_t kBlockSize = 2048;  // in tokens; each epoch shuffles the blocks
// Longer rounds reduce the merge overhead, but train on staler rows.
constexpr size_t kMaxBlocksPerRound = 512;
constexpr size_t kMinRoundCount = 50;

// Reads ranges of the corpus as word IDs, dropping frequent words at random.
class Subsampler {
 public:
  Subsampler(const Corpus& corpus, const Vocabulary& words, double subsampling_threshold)
      : spool_(corpus.spool),
        counts_(words.size()),
        entries_(corpus.tokens.size() + 1, {kNone, 0}) {
    const Array<Index> token_to_word = words.find_all(corpus.tokens);
    for (size_t token = 0; token < token_to_word.size(); ++token) {
      if (token_to_word[token] != kNone) {
        counts_[token_to_word[token]] = double(corpus.counts[token]);
      }
    }
    const double threshold =
        subsampling_threshold * std::accumulate(counts_.begin(), counts_.end(), 0.0);
    entries_[0] = {kEndOfText, 1};
    for (size_t token = 0; token < token_to_word.size(); ++token) {
      if (token_to_word[token] == kNone) continue;
      const double ratio =
          subsampling_threshold > 0 ? threshold / counts_[token_to_word[token]] : 1;
      entries_[token + 1] = {token_to_word[token], static_cast<float>(std::sqrt(ratio) + ratio)};
    }
  }

  std::span<const double> counts() const { return counts_; }  // corpus frequency of each word

  void read_words(size_t begin, size_t token_count, Random& random,
                  std::vector<Index>& words) const {
    words.resize(std::min(token_count, spool_.size() - begin));
    spool_.read(begin, words);
    size_t retained_count = 0;
    for (const Index token : words) {
      const SubsamplingEntry entry = entries_[token + 1];
      words[retained_count] = entry.word;
      retained_count += random.uniform() < entry.keep_probability;
    }
    words.resize(retained_count);
  }

 private:
  struct SubsamplingEntry {
    Index word;
    float keep_probability;
  };

  const Spool& spool_;
  std::vector<double> counts_;
  Array<SubsamplingEntry> entries_;  // indexed by token ID + 1; entry 0 is for kEndOfText
};

RowSharing share_rows(Context& context, const Vocabulary& words, const NgramOptions& ngrams,
                      const InitialModel& initial_model, WindowModel& model) {
  FeatureExtractor extractor(words, ngrams);
  const auto for_each_bag = [&](auto visit) {
    for (size_t word = 0; word < words.size(); ++word) {
      visit(extractor.extract_word_features(words[word]));
      if (word % 1024 == 0) context.progress.poll();
    }
  };
  RowSharing sharing(extractor.feature_count(), initial_model.feature_rows);
  for_each_bag([&](std::span<const Index> features) { sharing.record_bag(features); });
  sharing.assign_rows(context);
  if (ngrams.max_subword_length > 0) {
    model.offsets.push_back(0);
    for_each_bag([&](std::span<const Index> features) {
      sharing.append_terms(features, model.terms);
      model.offsets.push_back(std::ssize(model.terms));
    });
  }
  return sharing;
}

}  // namespace

TrainedModel train_word_vectors(Context& context, const Corpus& corpus, const Vocabulary& words,
                                const TrainingOptions& options, const WindowOptions& window_options,
                                const InitialModel& initial_model,
                                std::span<const double> tree_weights) {
  context.progress.report("word vectors", 0);
  const Subsampler subsampler(corpus, words, window_options.subsampling_threshold);
  WindowModel model{
      window_options.is_cbow,
      options.dimension_count,
      window_options.window_radius,
      OutputLayer(options.loss, options.negative_count, subsampler.counts(), tree_weights),
      {},
      {}};
  const RowSharing sharing = share_rows(context, words, options.ngrams, initial_model, model);

  const size_t block_count = ceil_div(corpus.spool.size(), kBlockSize);
  const size_t total_block_count = block_count * options.epoch_count;
  const size_t blocks_per_round = std::clamp<size_t>(total_block_count / kMinRoundCount, 1,
                                                     std::min(block_count, kMaxBlocksPerRound));
  const size_t shard_count = std::min({context.threads(), kMaxShardCount, blocks_per_round});
  const size_t blocks_per_shard = blocks_per_round / shard_count;

  Weights weights{WeightTable(sharing.rows().size(), options.dimension_count, shard_count),
                  WeightTable(words.size(), options.dimension_count, shard_count)};
  // Large initial values escape the plateau around zero. But they persist as noise in the rows of
  // rare words and n-grams, which degrades subword averages.
  const float initial_bound = (options.ngrams.max_subword_length > 0 ? 0.03f : 0.8f) /
                              std::sqrt(float(options.dimension_count));
  weights.input.initialize(context, initial_model.input, sharing.get_initial_rows(), initial_bound,
                           options.seed);
  weights.output.initialize(context, initial_model.output,
                            make_identity_permutation(initial_model.output.rows), 0, 0);
  std::vector<double> epoch_losses;
  Array<Index> block_order = make_identity_permutation(block_count);
  Random shuffle_random(options.seed);
  for (size_t epoch = 0; epoch < options.epoch_count; ++epoch) {
    shuffle<Index>(block_order, shuffle_random);
    std::vector<LossSum> shard_losses(shard_count);
    for (size_t round_begin = 0; round_begin < block_count;
         round_begin += shard_count * blocks_per_shard) {
      const size_t round_end = std::min(block_count, round_begin + shard_count * blocks_per_shard);
      weights.run_round(context, [&](Chunk chunk, ShardBuffer& input, ShardBuffer& output) {
        std::vector<Index> block;
        for (size_t position = round_begin + chunk.index; position < round_end;
             position += shard_count) {
          Random random(options.seed, 1 + epoch, position);
          subsampler.read_words(block_order[position] * kBlockSize, kBlockSize, random, block);
          const float learning_rate =
              options.learning_rate *
              (1 - double(epoch * block_count + position) / total_block_count);
          shard_losses[chunk.index] +=
              train_windows(model, block, learning_rate, random, input, output);
          context.checkpoint(chunk.worker);
        }
      });
      context.progress.report("word vectors",
                              double(epoch * block_count + round_end) / total_block_count);
    }
    epoch_losses.push_back(compute_mean_loss(shard_losses));
  }
  return {sharing.get_feature_rows(), std::move(weights.input).release_values(context),
          std::move(weights.output).release_values(context), std::move(epoch_losses)};
}

}  // namespace nearfield::text
