#include "text/classifier.hpp"

#include "text/update.simd.hpp"

namespace nearfield::text {
NEARFIELD_KERNELS_BEGIN
namespace {

// Most labels soon have a negligible probability for most texts. An output row is not updated if
// its absolute error is below this threshold.
constexpr float kMinError = 1e-3f;
// Steps are clipped so that scores change by at most this much, so no learning rate can diverge.
constexpr float kMaxScoreChange = 8;

// Selects the output rows that an example is scored against, and computes the error of each: the
// predicted probability minus the target.
class ExampleScorer {
 public:
  explicit ExampleScorer(const OutputLayer& output_layer) : output_layer_(output_layer) {
    if (!output_layer.paths && !output_layer.noise_sampler) {
      for (size_t label = 0; label < output_layer.target_count; ++label) {
        output_indices.push_back(Index(label));
      }
    }
  }

  void select_outputs(std::span<const Index> labels, Random& random) {
    if (output_layer_.loss == Loss::one_vs_all) {
      return positive_indices_.assign(labels.begin(), labels.end());
    }
    const Index label = labels[labels.size() > 1 ? random.next_below(labels.size()) : 0];
    if (output_layer_.loss == Loss::softmax) return positive_indices_.assign(1, label);
    output_indices.clear();
    positive_indices_.clear();
    if (output_layer_.paths) {
      for (const Index step : (*output_layer_.paths)[label]) {
        if (step & 1) positive_indices_.push_back(Index(output_indices.size()));
        output_indices.push_back(step >> 1);
      }
      return;
    }
    output_indices.push_back(label);
    positive_indices_.push_back(0);
    for (size_t k = 0; k < output_layer_.negative_count; ++k) {
      const Index negative = (*output_layer_.noise_sampler)(random);
      if (std::find(labels.begin(), labels.end(), negative) == labels.end()) {
        output_indices.push_back(negative);
      }
    }
  }

  void compute_errors(const float* hidden, const ShardBuffer& table, size_t width) {
    const size_t output_count = output_indices.size();
    rows_.resize(output_count);
    errors.resize(round_up(output_count + 3, kLanes));
    for (size_t j = 0; j < output_count; ++j) rows_[j] = table.get_row(output_indices[j]);
    float* const scores = errors.data();
    score_outputs(hidden, rows_.data(), output_count, width, scores);
    if (output_layer_.loss == Loss::softmax) {
      softmax_loss_ -= scores[positive_indices_[0]];
      softmax_loss_ += apply_softmax(scores, output_count);
      scores[positive_indices_[0]] -= 1;
      return;
    }
    for (const Index j : positive_indices_) scores[j] = -scores[j];
    for (size_t offset = 0; offset < output_count; offset += kWidth) {
      store(scores + offset, logistic_loss_.compute_errors(load(scores + offset),
                                                           std::int32_t(output_count - offset)));
    }
    for (const Index j : positive_indices_) scores[j] = -scores[j];
  }

  double compute_loss() { return softmax_loss_ + logistic_loss_.compute_loss(); }

  std::vector<Index> output_indices;
  std::vector<float> errors;

 private:
  const OutputLayer& output_layer_;
  std::vector<Index> positive_indices_;  // indices into output_indices
  std::vector<const float*> rows_;
  LogisticLoss logistic_loss_;
  double softmax_loss_ = 0;
};

// Prefetches in three stages, one example apart: the record, the slots of its rows, and the rows.
void prefetch_examples(std::span<const Example> upcoming, const ShardBuffer& input) {
  if (upcoming.size() > 3) prefetch(upcoming[3].record, 96);
  for (size_t i = 0; upcoming.size() > 2 && i < upcoming[2].size(); ++i) {
    input.prefetch_slot(upcoming[2][i].row);
  }
  for (size_t i = 0; upcoming.size() > 1 && i < upcoming[1].size(); ++i) {
    input.prefetch_row(upcoming[1][i].row);
  }
}

float compute_squared_norm(const float* vector, size_t width) {
  float dot[4];
  score_tile<1, 1>(&vector, &vector, width, dot);
  return dot[0];
}

}  // namespace

LossSum train_examples(const OutputLayer& output_layer, std::span<const Example> examples,
                       size_t dimension_count, LearningRates rates, Random random,
                       ShardBuffer& input, ShardBuffer& output) {
  const size_t width = round_up(dimension_count, kWidth);
  Array<float> hidden_buffer(width), delta_buffer(width);
  float *const hidden = hidden_buffer.data(), *const hidden_delta = delta_buffer.data();
  ExampleScorer scorer(output_layer);
  std::vector<const float*> source_rows;
  std::vector<float*> destination_rows;
  std::vector<Index> active_indices;

  for (size_t example_index = 0; example_index < examples.size(); ++example_index) {
    prefetch_examples(examples.subspan(example_index), input);
    const Example example = examples[example_index];
    const size_t term_count = example.size();
    source_rows.resize(term_count);
    for (size_t i = 0; i < term_count; ++i) source_rows[i] = input.get_row(example[i].row);
    compute_weighted_sum(source_rows.data(), term_count, width, hidden,
                         [&](size_t i) { return example[i].weight; });
    scorer.select_outputs(example.labels(), random);
    scorer.compute_errors(hidden, output, width);

    active_indices.resize(scorer.output_indices.size() + kWidth);
    size_t active_count = 0;
    for (size_t offset = 0; offset < scorer.output_indices.size(); offset += kWidth) {
      const Floats magnitudes = keep_first_lanes(abs(load(&scorer.errors[offset])),
                                                 Index(scorer.output_indices.size() - offset));
      active_count +=
          store_selected(&active_indices[active_count], get_lane_indices() + Index(offset),
                         compare_greater((Ints)magnitudes, (Ints)splat(kMinError)));
    }
    if (active_count == 0) continue;
    std::fill_n(hidden_delta, width, 0.0f);
    const float output_rate =
        std::min(rates.output, 1 / (compute_squared_norm(hidden, width) + 1e-9f));
    float total_error = 0;
    for (size_t tile_begin = 0; tile_begin < active_count; tile_begin += kTileSize) {
      with_tile_size(active_count - tile_begin, [&]<size_t n>() {
        float* outputs[n];
        float steps[n];
        for (size_t j = 0; j < n; ++j) {
          outputs[j] =
              output.get_mutable_row(scorer.output_indices[active_indices[tile_begin + j]]);
          steps[j] = -output_rate * scorer.errors[active_indices[tile_begin + j]];
          total_error += std::abs(scorer.errors[active_indices[tile_begin + j]]);
        }
        update_tile<1, n>(&hidden, &hidden_delta, outputs, width, steps);
      });
    }
    destination_rows.resize(term_count);
    for (size_t i = 0; i < term_count; ++i) {
      destination_rows[i] = input.get_mutable_row(example[i].row);
    }
    const float squared_gradient_norm =
        compute_squared_norm(hidden_delta, width) / (output_rate * output_rate);
    const float scale =
        std::min(rates.input, kMaxScoreChange * total_error / (squared_gradient_norm + 1e-20f)) /
        output_rate;
    add_to_rows(destination_rows.data(), term_count, width, hidden_delta,
                [&](size_t i) { return scale * example[i].gain; });
  }
  return {scorer.compute_loss(), static_cast<double>(examples.size())};
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(train_examples)
}  // namespace nearfield::text
