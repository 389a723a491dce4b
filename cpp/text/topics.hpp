// Latent Dirichlet allocation by collapsed Gibbs sampling (Griffiths and Steyvers 2004).
#pragma once

#include "base/dispatch.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"
#include "linalg/sparse_rows.hpp"

namespace nearfield::text {

struct TopicOptions {
  size_t topic_count;
  double document_prior, word_prior;
  size_t sweep_count;
  std::uint64_t seed;
};

struct TopicSample {
  Matrix<Index> word_topic_counts;  // one row per word, padded to kLanes
  double log_likelihood;            // joint, of the words and their final topic assignments
};

// `documents` must contain integer counts whose sum is less than 2^31.
TopicSample sample_topics(Context& context, const linalg::SparseInput& documents,
                          const TopicOptions& options);

// Returns each document's topic proportions, estimated by EM with fixed topics (folding in).
// `word_probabilities` holds P(word | topic), with one row per word, padded to kLanes.
Matrix<double> infer_topic_proportions(Context& context, const linalg::SparseInput& documents,
                                       MatrixView<const float> word_probabilities,
                                       size_t topic_count, double document_prior);

// An entry of a document's sparse topic list, which is allocated at its maximum possible length.
// The first entry is a header, whose `count` is the current length.
struct TopicCount {
  Index topic, count;
};
struct Token {
  // Offset of the document's topic list; in the dense sampler, its row.
  std::uint32_t document_offset;
  Index topic;
};
struct WordRun {
  Index word, token_count;
};

// Tokens grouped by word. Concurrent jobs have no word and no document in common.
struct SparseSweepJob {
  const TopicOptions& options;
  std::span<const WordRun> runs;
  std::span<Token> tokens;
  TopicCount* topic_lists;
  MatrixView<Index> word_topic_counts;
  Index* topic_totals;  // the task's private copy
  Random random;
};
extern const Kernel<void(SparseSweepJob job)> resample_topics_sparse;

// With few topics, weighting all of them is branch-free and faster than traversing a sparse list.
struct DenseSweepJob {
  const TopicOptions& options;
  const Index* words;  // word ID of each token
  std::span<Token> tokens;
  MatrixView<std::uint16_t> document_topic_counts;  // one row per document
  MatrixView<Index> word_topic_counts;
  Index* topic_totals;
  Random random;
};
inline constexpr size_t kMaxDenseTopicCount = 256;
extern const Kernel<void(DenseSweepJob job)> resample_topics_dense;

// The E step of infer_topic_proportions: writes the expected topic counts of document `row` under
// `proportions`.
extern const Kernel<void(const linalg::SparseInput& documents, size_t row,
                         MatrixView<const float> word_probabilities, const float* proportions,
                         float* expected_counts)>
    compute_expected_counts;

}  // namespace nearfield::text
