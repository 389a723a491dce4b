#include "text/classifier.hpp"

#include "text/row_sharing.hpp"

namespace nearfield::text {
namespace {

constexpr size_t kExamplesPerCall = 64;  // examples per kernel call, between checks for Ctrl-C

// Computes the gain of each row of a text: the factor on the text's gradient step.
//
// With equal gains, as in fastText, frequent words absorb most of the update and the vector of a
// long text barely changes. Here the gain is proportional to the squared inverse document
// frequency, as in a linear model on TF-IDF, and is normalized so that every text's vector moves by
// the same step.
class GainCalculator {
 public:
  GainCalculator(const RowSharing& sharing, size_t word_count, size_t text_count) {
    for (const RowSharing::Row& row : sharing.rows()) {
      const float idf = 1 + std::log(float(text_count) / std::max<float>(1, row.bag_count));
      rows_.push_back({idf * idf * (size_t(row.first_feature) < word_count ? 1 : 0.5f), 0});
    }
  }

  // Returns one term per distinct row. The result is valid until the next call.
  std::span<const TrainingTerm> compute_gains(std::span<const Term> terms) {
    merged_terms_.clear();
    for (const Term& term : terms) {
      size_t& merged_index = rows_[term.row].merged_index;
      if (merged_index >= merged_terms_.size() || merged_terms_[merged_index].row != term.row) {
        merged_index = merged_terms_.size();
        merged_terms_.push_back({{term.row, 0}, 0});
      }
      merged_terms_[merged_index].weight += term.weight;
      merged_terms_[merged_index].gain += 1;
    }
    float total_gain = 0;
    for (TrainingTerm& term : merged_terms_) {
      term.gain = std::sqrt(term.gain) * rows_[term.row].base_gain;  // sublinear term frequency
      total_gain += term.gain * term.weight;
    }
    for (TrainingTerm& term : merged_terms_) term.gain /= total_gain;
    return merged_terms_;
  }

 private:
  struct Row {
    float base_gain;
    size_t merged_index;  // index in merged_terms_; stale if the row is absent
  };
  std::vector<Row> rows_;
  std::vector<TrainingTerm> merged_terms_;
};

// Fills `examples`, and returns the assignment of the input rows that they reference.
RowSharing build_examples(Context& context, const Corpus& corpus, const Labels& labels,
                          const Vocabulary& words, const NgramOptions& ngrams,
                          const InitialModel& initial_model, ExampleStore& examples) {
  const Array<Index> token_to_word = words.find_all(corpus.tokens);
  Array<Hash> hashes(corpus.tokens.size());
  for (size_t token = 0; token < hashes.size(); ++token) {
    hashes[token] = compute_hash(corpus.tokens[token]);
  }
  FeatureExtractor extractor(words, ngrams);
  const auto for_each_bag = [&](auto visit) {
    corpus.scan(context, [&](Index token) {
      if (token == kEndOfText) return visit(extractor.finish_text());
      extractor.add_token(corpus.tokens[token], hashes[token], token_to_word[token]);
    });
  };

  RowSharing sharing(extractor.feature_count(), initial_model.feature_rows);
  for_each_bag([&](std::span<const Index> features) { sharing.record_bag(features); });
  sharing.assign_rows(context);
  GainCalculator gain_calculator(sharing, words.size(), corpus.text_count);
  std::vector<Term> terms;
  size_t text_index = 0;
  for_each_bag([&](std::span<const Index> features) {
    terms.clear();
    sharing.append_terms(features, terms);
    examples.add(labels[text_index++], gain_calculator.compute_gains(terms));
  });
  return sharing;
}

}  // namespace

TrainedModel train_classifier(Context& context, const Corpus& corpus, const Labels& labels,
                              const Vocabulary& words, const TrainingOptions& options,
                              const InitialModel& initial_model) {
  context.progress.report("classifier", 0);
  ExampleStore examples(corpus.spool.directory());
  const RowSharing sharing =
      build_examples(context, corpus, labels, words, options.ngrams, initial_model, examples);
  std::vector<double> label_counts(labels.class_count);
  for (Offset offset = 0; offset < labels.offsets.back(); ++offset) {
    ++label_counts[labels.label_ids[offset]];
  }
  const OutputLayer output_layer(options.loss, options.negative_count, label_counts, label_counts);

  const size_t total_step_count = corpus.text_count * options.epoch_count;
  const size_t round_size = std::clamp<size_t>(corpus.text_count / 32, kExamplesPerCall, 1024);
  const size_t shard_count =
      std::min({context.threads(), kMaxShardCount, round_size / kExamplesPerCall});

  Weights weights{WeightTable(sharing.rows().size(), options.dimension_count, shard_count),
                  WeightTable(labels.class_count, options.dimension_count, shard_count)};
  // Input rows are initialized to zero, which matches unseen buckets. The first `dimension_count`
  // output rows are orthonormal, and the remaining ones are random.
  weights.input.initialize(context, initial_model.input, sharing.get_initial_rows(), 0,
                           options.seed);
  weights.output.initialize(context, {}, {}, std::sqrt(3.0f / options.dimension_count),
                            options.seed + 1);
  for (size_t label = 0; label < std::min(labels.class_count, options.dimension_count); ++label) {
    for (size_t column = 0; column < options.dimension_count; ++column) {
      weights.output.values[label][column] = column == label;
    }
  }

  // Every example updates the output table, but few update a particular input row, so the output
  // has the lower learning rate. With pretrained input rows the input has the lower rate, so that
  // the output adapts to them before rare features overfit the training texts.
  const LearningRates rate_factors =
      initial_model.input.rows > 0 ? LearningRates{0.05f, 1} : LearningRates{1, 0.1f};
  std::vector<double> epoch_losses;
  size_t step_count = 0;
  for (size_t epoch = 0; epoch < options.epoch_count; ++epoch) {
    std::vector<LossSum> shard_losses(shard_count);
    examples.for_each_shuffle_buffer(
        context, Random(options.seed, 0, epoch), [&](std::span<const Example> shuffle_buffer) {
          while (!shuffle_buffer.empty()) {
            const size_t batch_size = std::min(round_size, shuffle_buffer.size());
            const float learning_rate =
                options.learning_rate * (1 - double(step_count) / total_step_count);
            const LearningRates rates{learning_rate * rate_factors.input,
                                      learning_rate * rate_factors.output};
            weights.run_round(context, [&](Chunk chunk, ShardBuffer& input, ShardBuffer& output) {
              const size_t end = (chunk.index + 1) * batch_size / shard_count;
              for (size_t offset = chunk.index * batch_size / shard_count; offset < end;
                   offset += kExamplesPerCall) {
                shard_losses[chunk.index] += train_examples(
                    output_layer,
                    shuffle_buffer.subspan(offset, std::min(kExamplesPerCall, end - offset)),
                    options.dimension_count, rates, Random(options.seed, 1, step_count + offset),
                    input, output);
                context.checkpoint(chunk.worker);
              }
            });
            shuffle_buffer = shuffle_buffer.subspan(batch_size);
            step_count += batch_size;
            context.progress.report("classifier", double(step_count) / total_step_count);
          }
        });
    epoch_losses.push_back(compute_mean_loss(shard_losses));
  }
  return {sharing.get_feature_rows(), std::move(weights.input).release_values(context),
          std::move(weights.output).release_values(context), std::move(epoch_losses)};
}

}  // namespace nearfield::text
