// Training of fastText's classifier (Joulin et al. 2017): a linear model on a text's mean vector.
#pragma once

#include "text/corpus.hpp"
#include "text/examples.hpp"
#include "text/labels.hpp"
#include "text/training.hpp"
#include "text/weights.hpp"

namespace nearfield::text {

// `words` must contain kEndToken. There must be at least two labels, and each text must have at
// least one unless the loss is one-vs-all. `initial_model.output` is ignored.
TrainedModel train_classifier(Context& context, const Corpus& corpus, const Labels& labels,
                              const Vocabulary& words, const TrainingOptions& options,
                              const InitialModel& initial_model);

struct LearningRates {
  float input, output;
};

// Takes one SGD step per example. Unless the loss is one-vs-all, the step uses one of the example's
// labels, chosen at random.
extern const Kernel<LossSum(const OutputLayer& output_layer, std::span<const Example> examples,
                            size_t dimension_count, LearningRates rates, Random random,
                            ShardBuffer& input, ShardBuffer& output)>
    train_examples;

}  // namespace nearfield::text
