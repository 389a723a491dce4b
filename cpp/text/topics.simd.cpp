#include "text/topics.hpp"

#include "base/simd.hpp"

namespace nearfield::text {
NEARFIELD_KERNELS_BEGIN

// The weight of a topic is (its count in the document + document_prior) * P(word | topic). The
// count part has one term per entry of the document's list. The prior part is common to all tokens
// of a word, so its total is updated incrementally, and its terms are read only if a sample falls
// in it.
void resample_topics_sparse(SparseSweepJob job) {
  const size_t width = job.word_topic_counts.columns, topic_count = job.options.topic_count;
  const auto document_prior = float(job.options.document_prior),
             word_prior = float(job.options.word_prior);
  const float total_word_prior = word_prior * float(job.word_topic_counts.rows);
  Array<float> inverse_totals(width, 0.0f), word_probabilities(width),
      cumulative_weights(width + 1);
  for (size_t k = 0; k < topic_count; ++k) {
    inverse_totals[k] = 1 / (float(job.topic_totals[k]) + total_word_prior);
  }

  Token* token = job.tokens.data();
  const Token* const last_token = token + job.tokens.size() - 1;
  for (size_t run_index = 0; run_index < job.runs.size(); ++run_index) {
    if (run_index + 2 < job.runs.size()) {
      prefetch(job.word_topic_counts[job.runs[run_index + 2].word], width);
    }
    Index* const word_counts = job.word_topic_counts[job.runs[run_index].word];
    Floats lane_totals{};
    for (size_t k = 0; k < width; k += kWidth) {
      const Floats probabilities =
          (__builtin_convertvector(load<Ints>(word_counts + k), Floats) + word_prior) *
          load(&inverse_totals[k]);
      store(&word_probabilities[k], probabilities);
      lane_totals += probabilities;
    }
    double total_probability = sum(lane_totals);
    const auto update_counts = [&](Index topic, Index delta) {
      inverse_totals[topic] = 1 / (float(job.topic_totals[topic] += delta) + total_word_prior);
      const float probability =
          (float(word_counts[topic] += delta) + word_prior) * inverse_totals[topic];
      total_probability +=
          double(probability) - double(std::exchange(word_probabilities[topic], probability));
    };

    for (const Token* const end = token + job.runs[run_index].token_count; token < end; ++token) {
      prefetch(job.topic_lists + std::min<const Token*>(token + 4, last_token)->document_offset,
               12);
      Index& length = job.topic_lists[token->document_offset].count;
      TopicCount* const list = job.topic_lists + token->document_offset + 1;
      const Index old_topic = token->topic;
      update_counts(old_topic, -1);
      float document_weight = 0;
      Index old_index = 0;
      for (Index i = 0; i < length; ++i) {
        const bool is_old = list[i].topic == old_topic;
        old_index = is_old ? i : old_index;
        cumulative_weights[i] = document_weight +=
            float(list[i].count - is_old) * word_probabilities[list[i].topic];
      }
      --list[old_index].count;

      float threshold =
          job.random.uniform() * (document_weight + document_prior * float(total_probability));
      Index new_index = 0, topic;
      if (threshold < document_weight) {
        for (Index i = 0; i < length; ++i) new_index += cumulative_weights[i] <= threshold;
        topic = list[new_index].topic;
      } else {
        // Select a SIMD lane, and then a vector.
        Floats lane_weights{};
        for (size_t k = 0; k < width; k += kWidth) lane_weights += load(&word_probabilities[k]);
        threshold = job.random.uniform() * sum(lane_weights);
        size_t lane = 0;
        float cumulative_weight = 0, preceding_weight = 0;
        for (size_t i = 0; i + 1 < kWidth; ++i) {
          const bool is_below_threshold = (cumulative_weight += lane_weights[i]) <= threshold;
          lane += is_below_threshold;
          preceding_weight = is_below_threshold ? cumulative_weight : preceding_weight;
        }
        size_t sampled_topic = lane;
        for (size_t k = lane; k + kWidth < topic_count; k += kWidth) {
          sampled_topic += (preceding_weight += word_probabilities[k]) <= threshold ? kWidth : 0;
        }
        topic = Index(std::min(sampled_topic, topic_count - 1));
        while (new_index < length && list[new_index].topic != topic) ++new_index;
        if (new_index == length) list[length++] = {topic, 0};
      }
      ++list[new_index].count;
      const bool is_empty = list[old_index].count == 0;
      length -= is_empty;
      list[old_index] = list[is_empty ? length : old_index];
      update_counts(token->topic = topic, 1);
    }
  }
}

void compute_expected_counts(const linalg::SparseInput& documents, size_t row,
                             MatrixView<const float> word_probabilities, const float* proportions,
                             float* expected_counts) {
  std::fill_n(expected_counts, word_probabilities.columns, 0.0f);
  for (Offset offset = documents.offsets[row]; offset < documents.offsets[row + 1]; ++offset) {
    const float* const probabilities = word_probabilities[documents.indices[offset]];
    Floats lane_totals{};
    for (size_t k = 0; k < word_probabilities.columns; k += kWidth) {
      lane_totals += load(probabilities + k) * load(proportions + k);
    }
    const float weight = float(documents.values[offset]) / sum(lane_totals);
    for (size_t k = 0; k < word_probabilities.columns; k += kWidth) {
      store(expected_counts + k, load(expected_counts + k) + weight * load(probabilities + k));
    }
  }
  for (size_t k = 0; k < word_probabilities.columns; k += kWidth) {
    store(expected_counts + k, load(expected_counts + k) * load(proportions + k));
  }
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(resample_topics_sparse)
NEARFIELD_EXPORT(compute_expected_counts)
}  // namespace nearfield::text
