// Skip-gram and CBOW (Mikolov et al. 2013) on one block of words.
#pragma once

#include "text/features.hpp"
#include "text/output_layer.hpp"
#include "text/weights.hpp"

namespace nearfield::text {

struct WindowModel {
  bool is_cbow;
  size_t dimension_count, window_radius;
  OutputLayer output_layer;
  // With subwords, the vector of word w is the sum of terms[offsets[w]:offsets[w + 1]]. Without
  // subwords, both are empty and the vector is input row w.
  std::vector<Offset> offsets;
  std::vector<Term> terms;
};

// Trains on predicting each word from its context window. A negative word ID ends a text, and
// windows do not cross it.
extern const Kernel<LossSum(const WindowModel& model, std::span<const Index> words,
                            float learning_rate, Random random, ShardBuffer& input,
                            ShardBuffer& output)>
    train_windows;

}  // namespace nearfield::text
