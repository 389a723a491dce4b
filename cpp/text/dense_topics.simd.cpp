#include "text/topics.hpp"

#include <bit>

#include "base/simd.hpp"

namespace nearfield::text {
NEARFIELD_KERNELS_BEGIN
namespace {

constexpr size_t kGroupSize = 4, kMinGroupedTokenCount = 4096, kPrefetchDistance = 3;
// Iterations over which the large topic totals barely change.
constexpr size_t kRefreshInterval = 8;

class DenseSampler {
 public:
  explicit DenseSampler(const DenseSweepJob& job)
      : job_(job),
        vector_count_(ceil_div(job.options.topic_count, kWidth)),
        document_prior_(float(job.options.document_prior)),
        word_prior_(float(job.options.word_prior)),
        total_word_prior_(word_prior_ * float(job.word_topic_counts.rows)) {}

  void refresh_totals() {
    const auto topic_count = std::int32_t(job_.options.topic_count);
    for (std::int32_t k = 0; k < topic_count; k += kWidth) {
      const Floats topic_totals =
          __builtin_convertvector(load<Ints>(job_.topic_totals + k), Floats);
      const Floats inverse_totals =
          keep_first_lanes(1.0f / (topic_totals + total_word_prior_), topic_count - k);
      store(inverse_totals_ + k, inverse_totals);
      store(prior_terms_ + k, word_prior_ * inverse_totals);
    }
  }

  // Tokens that are `stride` apart, and that remove_tokens() subtracts from the counts.
  template <size_t group_size>
  struct TokenGroup {
    size_t first, stride;
    Index* word_counts[group_size];
    std::uint16_t* document_counts[group_size];
  };

  template <size_t group_size>
  void remove_tokens(TokenGroup<group_size>& group) {
#pragma GCC unroll 4
    for (size_t i = 0; i < group_size; ++i) {
      const size_t token_index = group.first + i * group.stride,
                   prefetch_index =
                       std::min(token_index + kPrefetchDistance, job_.tokens.size() - 1);
      prefetch(job_.document_topic_counts[job_.tokens[prefetch_index].document_offset],
               job_.document_topic_counts.columns);
      if (job_.words[prefetch_index] != job_.words[token_index]) {
        prefetch(job_.word_topic_counts[job_.words[prefetch_index]], job_.options.topic_count);
      }
      group.word_counts[i] = job_.word_topic_counts[job_.words[token_index]];
      group.document_counts[i] =
          job_.document_topic_counts[job_.tokens[token_index].document_offset];
      update_counts(group, i, job_.tokens[token_index].topic, -1);
    }
  }

  // Samples a topic for each token, adds it to the counts, and advances the group. One sample is a
  // long dependency chain, so several are interleaved. The tokens of a group ignore each other's
  // updates; being far apart, they seldom have a common word or document, and then only one with
  // many other tokens.
  template <size_t group_size>
  void resample_tokens(TokenGroup<group_size>& group) {
    const size_t topic_count = job_.options.topic_count;
    const auto word_counts = group.word_counts;
    const auto document_counts = group.document_counts;
    // Each lane accumulates a subset of the topics, so sampling selects a lane and then a vector.
    alignas(64) float cumulative_weights[group_size][kMaxDenseTopicCount];
    Floats lane_totals[group_size] = {};
    for (size_t k = 0; k < vector_count_ * kWidth; k += kWidth) {
      const Floats inverse_totals = load(inverse_totals_ + k), prior_terms = load(prior_terms_ + k);
#pragma GCC unroll 4
      for (size_t i = 0; i < group_size; ++i) {
        const Floats word_probabilities =
            __builtin_convertvector(load<Ints>(word_counts[i] + k), Floats) * inverse_totals +
            prior_terms;
        store(cumulative_weights[i] + k,
              lane_totals[i] +=
              word_probabilities * (load_counts(document_counts[i] + k) + document_prior_));
      }
    }
    size_t sampled_topics[group_size];
    float lane_thresholds[group_size];
#pragma GCC unroll 4
    for (size_t i = 0; i < group_size; ++i) {
      const std::uint64_t bits = job_.random.next_bits();
      const Floats cumulative_totals = compute_prefix_sums(lane_totals[i]);
      const Floats threshold =
          splat(float(std::int32_t(bits >> 41)) * 0x1p-23f * cumulative_totals[kWidth - 1]);
      // Positive floats have the same order as their bit patterns.
      sampled_topics[i] = std::countr_zero(
          compare_greater((Ints)cumulative_totals, (Ints)threshold) | 1u << (kWidth - 1));
      lane_thresholds[i] = float(std::int32_t(bits & 0x7fffff)) * 0x1p-23f *
                           cumulative_weights[i][(vector_count_ - 1) * kWidth + sampled_topics[i]];
    }
    for (size_t remaining_count = vector_count_; remaining_count > 1;
         remaining_count -= remaining_count / 2) {
      const size_t half = remaining_count / 2 * kWidth;
#pragma GCC unroll 4
      for (size_t i = 0; i < group_size; ++i) {
        sampled_topics[i] +=
            half &
            -size_t(cumulative_weights[i][sampled_topics[i] + half - kWidth] <= lane_thresholds[i]);
      }
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < group_size; ++i) {
      const auto topic = Index(std::min(sampled_topics[i], topic_count - 1));
      update_counts(group, i, job_.tokens[group.first + i * group.stride].topic = topic, 1);
    }
    ++group.first;
  }

 private:
  template <size_t group_size>
  void update_counts(const TokenGroup<group_size>& group, size_t i, Index topic, Index delta) {
    group.word_counts[i][topic] += delta;
    group.document_counts[i][topic] = std::uint16_t(group.document_counts[i][topic] + delta);
    job_.topic_totals[topic] += delta;
  }

  DenseSweepJob job_;
  size_t vector_count_;
  float document_prior_, word_prior_, total_word_prior_;
  alignas(64) float inverse_totals_[kMaxDenseTopicCount], prior_terms_[kMaxDenseTopicCount];
};

}  // namespace

void resample_topics_dense(DenseSweepJob job) {
  DenseSampler sampler(job);
  const size_t token_count = job.tokens.size(),
               stride = token_count < kMinGroupedTokenCount ? 0 : token_count / (2 * kGroupSize);
  // Two groups alternate, because a vector load stalls until an overlapping scalar store completes.
  DenseSampler::TokenGroup<kGroupSize> first_group{0, stride, {}, {}},
      second_group{kGroupSize * stride, stride, {}, {}};
  if (stride > 0) sampler.remove_tokens(first_group);
  for (size_t iteration = 0; iteration < stride; ++iteration) {
    if (iteration % kRefreshInterval == 0) sampler.refresh_totals();
    sampler.remove_tokens(second_group);
    sampler.resample_tokens(first_group);
    if (iteration + 1 < stride) sampler.remove_tokens(first_group);
    sampler.resample_tokens(second_group);
  }
  for (DenseSampler::TokenGroup<1> single_token{2 * kGroupSize * stride, 0, {}, {}};
       single_token.first < token_count;) {
    sampler.remove_tokens(single_token);
    sampler.refresh_totals();
    sampler.resample_tokens(single_token);
  }
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(resample_topics_dense)
}  // namespace nearfield::text
