// Bindings for topic models.
#include "text/topics.hpp"

#include "bindings/convert.hpp"

namespace nearfield::bindings {

using namespace py::literals;

void bind_topics(py::module_& module) {
  module.def(
      "sample_topics",
      [](const ExecutionContext& execution, const py::object& data, size_t topic_count,
         double document_prior, double word_prior, size_t sweep_count, std::uint64_t seed) {
        const InputMatrix rows(data);
        const linalg::SparseInput documents = rows.sparse();
        double token_count = 0;
        for (const double count : std::span(documents.values, documents.offsets.back())) {
          token_count += count >= 0 ? count : INFINITY;
        }
        require(token_count < 0x1p31 && topic_count > 0 && document_prior > 0 && word_prior > 0,
                "rows must contain non-negative counts with a sum below 2^31; topic_count, "
                "document_prior and word_prior must be positive");
        text::TopicSample sample = execution.run([&](Context& context) {
          return text::sample_topics(context, documents,
                                     {topic_count, document_prior, word_prior, sweep_count, seed});
        });
        return py::make_tuple(to_numpy(std::move(sample.word_topic_counts)), sample.log_likelihood);
      },
      "execution"_a, "rows"_a, "topic_count"_a, "document_prior"_a, "word_prior"_a, "sweep_count"_a,
      "seed"_a);

  module.def(
      "infer_topic_proportions",
      [](const ExecutionContext& execution, const py::object& data,
         const NumPy<float>& word_probabilities, size_t topic_count, double document_prior) {
        const InputMatrix rows(data);
        const MatrixView<const float> view = as_matrix(word_probabilities);
        require(view.rows == rows.columns && view.columns == round_up(topic_count, kLanes),
                "word_probabilities must have one row per column of rows, and topic_count columns "
                "padded to a multiple of 16");
        return to_numpy(execution.run([&](Context& context) {
          return text::infer_topic_proportions(context, rows.sparse(), view, topic_count,
                                               document_prior);
        }));
      },
      "execution"_a, "rows"_a, "word_probabilities"_a, "topic_count"_a, "document_prior"_a);
}

}  // namespace nearfield::bindings
