// The training options common to word vectors and classifiers.
#pragma once

#include "text/features.hpp"
#include "text/output_layer.hpp"

namespace nearfield::text {

struct TrainingOptions {
  Loss loss = Loss::negative;
  size_t dimension_count = 100;
  size_t negative_count = 5;
  size_t epoch_count = 5;
  float learning_rate = 0.025f;  // initial value; decays linearly to zero
  NgramOptions ngrams;
  std::uint64_t seed = 0;
};

}  // namespace nearfield::text
