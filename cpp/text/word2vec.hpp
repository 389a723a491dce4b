// Training of word vectors on a corpus.
#pragma once

#include "text/corpus.hpp"
#include "text/training.hpp"
#include "text/weights.hpp"

namespace nearfield::text {

struct WindowOptions {
  bool is_cbow = false;
  size_t window_radius = 5;  // maximum number of context words on each side
  // A word whose relative frequency exceeds this is dropped with a probability that increases with
  // its frequency. Lower values train faster and widen the effective window. 0 disables
  // subsampling.
  double subsampling_threshold = 1e-3;
};

// Trains vectors for `words`, at least one of which must occur in `corpus`, and skips all other
// tokens. The loss must be negative or hierarchical. `tree_weights` is passed to HuffmanPaths.
TrainedModel train_word_vectors(Context& context, const Corpus& corpus, const Vocabulary& words,
                                const TrainingOptions& options, const WindowOptions& window_options,
                                const InitialModel& initial_model,
                                std::span<const double> tree_weights);

}  // namespace nearfield::text
