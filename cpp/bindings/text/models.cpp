// Bindings for training word vectors and classifiers, and for inference.
#include "bindings/text/texts.hpp"
#include "text/classifier.hpp"
#include "text/embedder.hpp"
#include "text/predictor.hpp"
#include "text/ranking.hpp"
#include "text/word2vec.hpp"

namespace nearfield::bindings {
namespace {

using namespace py::literals;
using namespace text;

// The fields of NgramOptions, in order.
using NgramTuple = std::tuple<size_t, size_t, size_t, std::uint32_t>;

NgramOptions to_ngram_options(const NgramTuple& tuple) {
  const auto [min_subword_length, max_subword_length, max_word_ngram_length, bucket_count] = tuple;
  require((bucket_count > 0 || (max_subword_length == 0 && max_word_ngram_length <= 1)) &&
              bucket_count <= 1 << 30,
          "ngrams must have between 1 and 2^30 buckets");
  return {min_subword_length, max_subword_length, max_word_ngram_length, bucket_count};
}

void require_feature_rows(const NumPy<Index>& feature_rows, size_t row_count) {
  Index min_row = kNone, max_row = kNone;
  for (const Index row : as_span(feature_rows)) {
    min_row = std::min(min_row, row);
    max_row = std::max(max_row, row);
  }
  require(min_row == kNone && max_row < Offset(row_count),
          "each item of feature_rows must be -1 or a row index of the input table");
}

// The feature rows, the input table and the optional output table.
using InitialModelArrays = std::tuple<NumPy<Index>, NumPy<float>, std::optional<NumPy<float>>>;

InitialModel to_initial_model(const std::optional<InitialModelArrays>& arrays,
                              const Vocabulary& words, const TrainingOptions& options) {
  if (!arrays) return {};
  const auto& [feature_rows, input, output] = *arrays;
  const InitialModel initial_model{as_span(feature_rows), as_matrix(input),
                                   output ? as_matrix(*output) : MatrixView<const float>{}};
  require_feature_rows(feature_rows, initial_model.input.rows);
  require(initial_model.feature_rows.size() <= words.size() + options.ngrams.bucket_count &&
              initial_model.output.rows <= words.size() &&
              initial_model.input.columns == options.dimension_count &&
              (!output || initial_model.output.columns == options.dimension_count),
          "the shapes of initial_model do not match words and options");
  return initial_model;
}

py::tuple to_tuple(TrainedModel&& model) {
  return py::make_tuple(to_numpy(std::move(model.feature_rows)), to_numpy(std::move(model.input)),
                        to_numpy(std::move(model.output)), model.epoch_losses);
}

void bind_training(py::module_& module) {
  py::class_<TrainingOptions>(module, "TrainingOptions")
      .def(py::init([](int loss, size_t dimension_count, size_t negative_count, size_t epoch_count,
                       float learning_rate, const NgramTuple& ngrams, std::uint64_t seed) {
             require(loss >= 1 && loss <= 4 && dimension_count > 0 && negative_count > 0 &&
                         epoch_count > 0,
                     "loss must be in [1, 4]; dimension_count, negative_count and epoch_count must "
                     "be positive");
             return TrainingOptions{Loss{loss},  dimension_count, negative_count,
                                    epoch_count, learning_rate,   to_ngram_options(ngrams),
                                    seed};
           }),
           "loss"_a, "dimension_count"_a, "negative_count"_a, "epoch_count"_a, "learning_rate"_a,
           "ngrams"_a, "seed"_a);

  module.def(
      "train_word_vectors",
      [](const ExecutionContext& execution, const Corpus& corpus, const Vocabulary& words,
         const TrainingOptions& options, bool is_cbow, size_t window_radius,
         double subsampling_threshold, const std::optional<InitialModelArrays>& initial_model,
         const NumPy<double>& tree_weights) {
        require(options.loss <= Loss::negative && window_radius > 0 && tree_weights.size() > 1 &&
                    size_t(tree_weights.size()) <= words.size(),
                "word vectors require a hierarchical or negative loss, window_radius > 0, and 2 <= "
                "len(tree_weights) <= len(words)");
        const InitialModel initial_view = to_initial_model(initial_model, words, options);
        return to_tuple(execution.run([&](Context& context) {
          return train_word_vectors(context, corpus, words, options,
                                    {is_cbow, window_radius, subsampling_threshold}, initial_view,
                                    as_span(tree_weights));
        }));
      },
      "execution"_a, "corpus"_a, "words"_a, "options"_a, "is_cbow"_a, "window_radius"_a,
      "subsampling_threshold"_a, "initial_model"_a, "tree_weights"_a);

  module.def(
      "train_classifier",
      [](const ExecutionContext& execution, const Corpus& corpus, const NumPy<Offset>& offsets,
         const NumPy<Index>& labels, size_t label_count, const Vocabulary& words,
         const TrainingOptions& options, const std::optional<InitialModelArrays>& initial_model) {
        require_sparse(offsets, labels, labels, label_count);
        const std::span<const Offset> label_offsets = as_span(offsets);
        require(label_offsets.size() == corpus.text_count + 1 &&
                    (options.loss == Loss::one_vs_all ||
                     std::ranges::adjacent_find(label_offsets) == label_offsets.end()) &&
                    label_count > 1 && words.find(kEndToken) != kNone,
                "offsets must delimit the labels of each text (at least one unless the loss is "
                "one-vs-all), label_count must exceed 1, and words must contain </s>");
        const InitialModel initial_view = to_initial_model(initial_model, words, options);
        return to_tuple(execution.run([&](Context& context) {
          return train_classifier(context, corpus, {label_offsets, labels.data(), label_count},
                                  words, options, initial_view);
        }));
      },
      "execution"_a, "corpus"_a, "offsets"_a, "labels"_a, "label_count"_a, "words"_a, "options"_a,
      "initial_model"_a);
}

// An Embedder, and the arrays that back its views.
struct BoundEmbedder {
  NumPy<Index> feature_rows;
  NumPy<float> table;
  Embedder embedder;
};

// Returns one result per batch of texts. allocate(text count) creates the result, and fill(result,
// first text index, vectors) is called for ranges that cover the batch.
template <class Allocate, class Fill>
auto map_text_batches(const ExecutionContext& execution, const Embedder& embedder,
                      const Tokenizer& tokenizer, const py::object& texts, Allocate allocate,
                      Fill fill) {
  std::vector<decltype(allocate(0))> results;
  TextSource source(texts, tokenizer);
  size_t processed_count = 0;
  while (const std::optional<TextBatch> batch = source.read_batch()) {
    auto& result = results.emplace_back(allocate(source.text_count() - processed_count));
    processed_count = source.text_count();
    execution.run([&](Context& context) {
      embedder.embed_texts(context, tokenizer, *batch,
                           [&](size_t first_text, MatrixView<const float> vectors) {
                             fill(result, first_text, vectors);
                           });
    });
  }
  return results;
}

void bind_inference(py::module_& module) {
  py::class_<Predictor>(module, "Predictor")
      .def(py::init([](int loss, const NumPy<float>& output, const NumPy<double>& counts,
                       bool emulates_fasttext) {
             const MatrixView<const float> rows = as_matrix(output);
             require(
                 loss >= 1 && loss <= 4 && size_t(counts.size()) == rows.rows &&
                     std::ranges::all_of(as_span(counts), [](double count) { return count >= 0; }),
                 "loss must be in [1, 4], and counts must have one non-negative item per row of "
                 "output");
             return Predictor(Loss{loss}, rows, as_span(counts), emulates_fasttext);
           }),
           "loss"_a, "output"_a, "counts"_a, "emulates_fasttext"_a);

  py::class_<BoundEmbedder>(module, "Embedder")
      .def(py::init([](const Vocabulary& words, const NgramTuple& tuple,
                       const NumPy<Index>& feature_rows, const NumPy<float>& table, bool is_pruned,
                       const Vocabulary* label_tokens) {
             const Embedder embedder{words,
                                     to_ngram_options(tuple),
                                     as_span(feature_rows),
                                     as_matrix(table),
                                     is_pruned,
                                     label_tokens};
             require(embedder.feature_rows.size() == words.size() + embedder.ngrams.bucket_count,
                     "feature_rows must have one item per word and bucket");
             require_feature_rows(feature_rows, embedder.table.rows);
             return BoundEmbedder{feature_rows, table, embedder};
           }),
           py::keep_alive<1, 2>(), py::keep_alive<1, 7>(), "words"_a, "ngrams"_a, "feature_rows"_a,
           "table"_a, "is_pruned"_a, "label_tokens"_a = py::none())
      .def("embed_words",
           [](const BoundEmbedder& bound, const ExecutionContext& execution,
              const Vocabulary& words) {
             return to_numpy(execution.run(
                 [&](Context& context) { return bound.embedder.embed_words(context, words); }));
           })
      .def("embed_texts",
           [](const BoundEmbedder& bound, const ExecutionContext& execution,
              const Tokenizer& tokenizer, const py::object& texts) {
             const size_t width = bound.embedder.table.columns;
             const auto allocate = [&](size_t text_count) {
               return Matrix<float>(text_count, width);
             };
             const auto fill = [&](Matrix<float>& result, size_t first_text,
                                   MatrixView<const float> vectors) {
               for (size_t i = 0; i < vectors.rows; ++i) {
                 std::copy_n(vectors[i], width, result[first_text + i]);
               }
             };
             py::list batches;
             for (auto& vectors :
                  map_text_batches(execution, bound.embedder, tokenizer, texts, allocate, fill)) {
               batches.append(to_numpy(std::move(vectors)));
             }
             return batches;
           })
      .def("predict", [](const BoundEmbedder& bound, const ExecutionContext& execution,
                         const Tokenizer& tokenizer, const py::object& texts,
                         const Predictor& predictor, size_t k) {
        require(k <= predictor.output.rows &&
                    predictor.output.columns == round_up(bound.embedder.table.columns, kLanes),
                "k must not exceed the label count, and predictor must match the embedder's "
                "dimension count");
        const auto allocate = [&](size_t text_count) {
          return std::pair(Matrix<Index>(text_count, k),
                           Matrix<float>(text_count, k ? k : predictor.output.rows));
        };
        const auto fill = [&](auto& result, size_t first_text, MatrixView<const float> vectors) {
          const size_t end = first_text + vectors.rows;
          predict_labels(predictor, vectors, result.first.view().slice(first_text, end),
                         result.second.view().slice(first_text, end));
        };
        py::list batches;
        for (auto& [labels, probabilities] :
             map_text_batches(execution, bound.embedder, tokenizer, texts, allocate, fill)) {
          batches.append(
              py::make_tuple(to_numpy(std::move(labels)), to_numpy(std::move(probabilities))));
        }
        return batches;
      });

  module.def(
      "rank_top_scores",
      [](const NumPy<float>& scores, size_t k) {
        const MatrixView<const float> score_rows = as_matrix(scores);
        require(k > 0 && k <= score_rows.columns,
                "k must be between 1 and the column count of scores");
        Matrix<Index> top_indices(score_rows.rows, k);
        for (size_t row = 0; row < score_rows.rows; ++row) {
          rank_top_scores({score_rows[row], score_rows.columns}, {top_indices[row], k});
        }
        return to_numpy(std::move(top_indices));
      },
      "scores"_a, "k"_a);
}

}  // namespace

void bind_text_models(py::module_& module) {
  bind_training(module);
  bind_inference(module);
}

}  // namespace nearfield::bindings
