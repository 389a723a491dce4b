#include "text/topics.hpp"

#include <cmath>
#include <stdexcept>

#include "structures/transpose.hpp"

namespace nearfield::text {
namespace {

// Documents and words are each split into the same number of partitions, with similar token counts.
// A round processes one diagonal of that grid, whose cells share only the topic totals (Yan et al.
// 2009). The grid depends only on the data, so the result is independent of the thread count.
class GibbsSampler {
 public:
  GibbsSampler(const linalg::SparseInput& documents, const TopicOptions& options)
      : options_(options),
        word_topic_counts_(documents.columns, round_up(options.topic_count, kLanes), 0),
        topic_totals_(options.topic_count),
        document_lengths_(documents.rows()) {
    size_t token_count = 0, list_capacity = 0;
    for (size_t row = 0; row < document_lengths_.size(); ++row) {
      for (Offset offset = documents.offsets[row]; offset < documents.offsets[row + 1]; ++offset) {
        document_lengths_[row] += size_t(documents.values[offset]);
      }
      list_offsets_.push_back(list_capacity);
      token_count += document_lengths_[row];
      list_capacity += 2 + std::min(document_lengths_[row], options.topic_count);
    }
    if (list_capacity >> 32) {
      throw std::invalid_argument("the documents need " + std::to_string(list_capacity) +
                                  " topic list entries; the maximum is 2^32 - 1");
    }
    mean_length_ = double(token_count) / double(document_lengths_.size());
    const bool is_dense =
        options.topic_count <= kMaxDenseTopicCount &&
        std::ranges::max(document_lengths_) < 1 << 16 &&
        document_lengths_.size() * word_topic_counts_.columns <= 32 * token_count + (1 << 20);
    if (is_dense)
      document_topic_counts_ = {document_lengths_.size(), word_topic_counts_.columns, 0};
    else
      topic_lists_ = Array<TopicCount>(list_capacity, {});
    while (partition_count_ < 32 &&
           token_count >= (partition_count_ * partition_count_ << 16) / 2) {
      partition_count_ *= 2;
    }
    cells_.resize(partition_count_ * partition_count_);

    std::vector<size_t> row_partitions, partition_sizes(partition_count_);
    for (size_t row = 0, preceding_count = 0; row < document_lengths_.size();
         preceding_count += document_lengths_[row++]) {
      row_partitions.push_back(preceding_count * partition_count_ / (token_count + 1));
    }
    const auto word_columns = structures::transpose_rows<structures::CscMatrix<double>>(
        documents, make_identity_permutation(documents.rows()), documents.columns);
    Array<Index> word_order = make_identity_permutation(documents.columns);
    const auto get_document_frequency = [&](Index word) {
      return word_columns.offsets[word + 1] - word_columns.offsets[word];
    };
    std::stable_sort(word_order.begin(), word_order.end(), [&](Index a, Index b) {
      return get_document_frequency(a) > get_document_frequency(b);
    });
    Random random(options.seed);
    for (const Index word : word_order) {
      const size_t partition = std::min_element(partition_sizes.begin(), partition_sizes.end()) -
                               partition_sizes.begin();
      for (Offset offset = word_columns.offsets[word]; offset < word_columns.offsets[word + 1];
           ++offset) {
        const Index row = word_columns.indices[offset];
        for (auto remaining_count = size_t(word_columns.values[offset]); remaining_count > 0;
             --remaining_count, ++partition_sizes[partition]) {
          add_token(cells_[row_partitions[row] * partition_count_ + partition], row, word,
                    Index(random.next_below(options.topic_count)));
        }
      }
    }
  }

  void run_sweep(Context& context, size_t sweep_index) {
    // A small prior locks long documents into their initial topics. So the first half of the sweeps
    // anneals to it from a prior whose total weight is half the mean document length.
    TopicOptions annealed_options = options_;
    const double temperature =
        std::max(0.0, 1 - 2 * double(sweep_index) / double(options_.sweep_count));
    const double initial_prior = mean_length_ / double(2 * options_.topic_count);
    annealed_options.document_prior *=
        std::pow(std::max(1.0, initial_prior / options_.document_prior), temperature);
    // The rows are padded to avoid false sharing between threads.
    Matrix<Index> local_totals(partition_count_, word_topic_counts_.columns + 2 * kLanes, 0);
    for (size_t round = 0; round < partition_count_; ++round) {
      parallel_for(context, partition_count_, 1, [&](Chunk chunk) {
        const size_t cell_index =
            chunk.index * partition_count_ + (chunk.index + round) % partition_count_;
        std::ranges::copy(topic_totals_, local_totals[chunk.index]);
        Cell& cell = cells_[cell_index];
        Index* const totals = local_totals[chunk.index];
        const Random random(options_.seed, sweep_index + 1, cell_index);
        if (cell.tokens.empty()) return;
        if (document_topic_counts_.rows > 0) {
          resample_topics_dense({annealed_options, cell.words.data(), cell.tokens,
                                 document_topic_counts_, word_topic_counts_, totals, random});
        } else {
          resample_topics_sparse({annealed_options, cell.runs, cell.tokens, topic_lists_.data(),
                                  word_topic_counts_, totals, random});
        }
      });
      for (size_t k = 0; k < topic_totals_.size(); ++k) {
        Index delta = 0;
        for (size_t partition = 0; partition < partition_count_; ++partition) {
          delta += local_totals[partition][k] - topic_totals_[k];
        }
        topic_totals_[k] += delta;
      }
    }
  }

  TopicSample release_sample() && {
    // log(Gamma(count + prior) / Gamma(prior)). Plain lgamma writes a global variable.
    const auto log_rising_factorial = [](double count, double prior) {
      int sign;
      return count == 0 ? 0 : lgamma_r(count + prior, &sign) - lgamma_r(prior, &sign);
    };
    double log_likelihood = 0;
    for (const Index count : word_topic_counts_.values) {
      log_likelihood += log_rising_factorial(count, options_.word_prior);
    }
    for (const Index count : document_topic_counts_.values) {
      log_likelihood += log_rising_factorial(count, options_.document_prior);
    }
    for (const Index count : topic_totals_) {
      log_likelihood -=
          log_rising_factorial(count, options_.word_prior * double(word_topic_counts_.rows));
    }
    for (size_t row = 0; row < document_lengths_.size(); ++row) {
      for (Index i = 1; topic_lists_.size() > 0 && i <= topic_lists_[list_offsets_[row]].count;
           ++i) {
        log_likelihood += log_rising_factorial(topic_lists_[list_offsets_[row] + i].count,
                                               options_.document_prior);
      }
      log_likelihood -= log_rising_factorial(
          double(document_lengths_[row]), options_.document_prior * double(options_.topic_count));
    }
    return {std::move(word_topic_counts_), log_likelihood};
  }

 private:
  struct Cell {
    std::vector<WordRun> runs;  // for the sparse sampler
    std::vector<Index> words;   // for the dense sampler
    std::vector<Token> tokens;
  };

  void add_token(Cell& cell, Index row, Index word, Index topic) {
    ++word_topic_counts_[word][topic], ++topic_totals_[topic];
    if (document_topic_counts_.rows > 0) {
      cell.words.push_back(word);
      cell.tokens.push_back({std::uint32_t(row), topic});
      ++document_topic_counts_[row][topic];
      return;
    }
    if (cell.runs.empty() || cell.runs.back().word != word) cell.runs.push_back({word, 0});
    ++cell.runs.back().token_count;
    cell.tokens.push_back({std::uint32_t(list_offsets_[row]), topic});
    TopicCount* const list = &topic_lists_[list_offsets_[row]];
    Index entry_index = 1;
    while (entry_index <= list[0].count && list[entry_index].topic != topic) ++entry_index;
    list[0].count = std::max(list[0].count, entry_index);
    list[entry_index] = {topic, list[entry_index].count + 1};
  }

  const TopicOptions& options_;
  Matrix<Index> word_topic_counts_;
  std::vector<Index> topic_totals_;
  std::vector<size_t> document_lengths_, list_offsets_;
  Array<TopicCount> topic_lists_;  // empty if the dense counts are used, and vice versa
  Matrix<std::uint16_t> document_topic_counts_;
  double mean_length_;
  size_t partition_count_ = 1;
  std::vector<Cell> cells_;
};

}  // namespace

TopicSample sample_topics(Context& context, const linalg::SparseInput& documents,
                          const TopicOptions& options) {
  GibbsSampler sampler(documents, options);
  for (size_t sweep = 0; sweep < options.sweep_count; ++sweep) {
    context.progress.report("topics", double(sweep) / double(options.sweep_count));
    sampler.run_sweep(context, sweep);
  }
  context.progress.report("topics", 1);
  return std::move(sampler).release_sample();
}

Matrix<double> infer_topic_proportions(Context& context, const linalg::SparseInput& documents,
                                       MatrixView<const float> word_probabilities,
                                       size_t topic_count, double document_prior) {
  constexpr size_t kMaxIterations = 100;
  Matrix<double> result(documents.rows(), topic_count);
  parallel_for(context, documents.rows(), 32, [&](Chunk chunk) {
    Array<float> proportions(word_probabilities.columns, 0.0f),
        expected_counts(word_probabilities.columns);
    for (size_t row = chunk.begin; row < chunk.end; ++row) {
      std::fill_n(proportions.begin(), topic_count, 1.0f);
      double total = 0;
      for (size_t iteration = 0, changed_count = 1; iteration < kMaxIterations && changed_count > 0;
           ++iteration) {
        compute_expected_counts(documents, row, word_probabilities, proportions.data(),
                                expected_counts.data());
        changed_count = 0;
        for (size_t k = 0; k < topic_count; ++k) {
          const float proportion = expected_counts[k] + float(document_prior);
          changed_count += std::abs(proportion - proportions[k]) > 0.01f;
          proportions[k] = proportion;
        }
      }
      for (size_t k = 0; k < topic_count; ++k) total += proportions[k];
      for (size_t k = 0; k < topic_count; ++k) result[row][k] = proportions[k] / total;
      context.checkpoint(chunk.worker);
    }
  });
  return result;
}

}  // namespace nearfield::text
