#include "text/predictor.hpp"

#include <stdexcept>

#include "text/ranking.hpp"
#include "text/update.simd.hpp"

namespace nearfield::text {
NEARFIELD_KERNELS_BEGIN
namespace {

void require_finite(std::span<const float> scores) {
  int all_finite = 1;
  for (const float score : scores) all_finite &= std::abs(score) < 1e38f;
  if (!all_finite) {
    throw std::range_error(
        "a label score is NaN or at least 1e38 in magnitude; the model's weights are invalid");
  }
}

float sigmoid(float score) { return 1 / (1 + std::exp(-score)); }

float quantize_score(float score) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  return score < -8 ? -kInfinity : score > 8 ? kInfinity : std::floor((score + 8) * 32) / 32 - 8;
}

// Best-first search. Probabilities never increase along a path, so leaves are popped in order.
void search_tree(const Predictor& predictor, const float* vector, std::span<Index> labels,
                 std::span<float> probabilities) {
  const structures::HuffmanTree& tree = *predictor.tree;
  structures::MinHeap<std::pair<float, Index>> frontier;  // keyed by negated probability
  frontier.push({-1, tree.root()});
  for (size_t leaf_count = 0; leaf_count < probabilities.size();) {
    const auto [negated_probability, node] = frontier.pop();
    if (tree.is_leaf(node)) {
      if (!labels.empty()) labels[leaf_count] = node;
      probabilities[labels.empty() ? node : leaf_count] = -negated_probability;
      ++leaf_count;
      continue;
    }
    const float* const row = predictor.output[node - tree.symbol_count()];
    float score[4];
    score_tile<1, 1>(&vector, &row, predictor.output.columns, score);
    require_finite({score, 1});
    if (tree.symbol_count() == 1) score[0] = -100;  // a single label has probability 1
    for (const bool bit : {false, true}) {
      const Index child = tree.child(node, bit);
      if (child >= 0) {
        frontier.push({negated_probability * sigmoid(bit ? score[0] : -score[0]), child});
      }
    }
  }
}

}  // namespace

void predict_labels(const Predictor& predictor, MatrixView<const float> vectors,
                    MatrixView<Index> labels, MatrixView<float> probabilities) {
  const size_t label_count = predictor.output.rows;
  std::vector<const float*> outputs(predictor.tree ? 0 : label_count);
  for (size_t label = 0; label < outputs.size(); ++label) outputs[label] = predictor.output[label];
  std::vector<float> score_buffer(round_up(outputs.size() + 3, kLanes));
  const std::span<float> scores(score_buffer.data(), outputs.size());

  for (size_t text_index = 0; text_index < vectors.rows; ++text_index) {
    const std::span<Index> top_labels(labels[text_index], labels.columns);
    const std::span<float> text_probabilities(probabilities[text_index], probabilities.columns);
    if (predictor.tree) {
      search_tree(predictor, vectors[text_index], top_labels, text_probabilities);
      continue;
    }
    score_outputs(vectors[text_index], outputs.data(), label_count, predictor.output.columns,
                  scores.data());
    require_finite(scores);
    const bool uses_sigmoid = predictor.loss != Loss::softmax;
    if (uses_sigmoid && predictor.emulates_fasttext) {
      std::ranges::transform(scores, scores.begin(), quantize_score);
    }
    if (!top_labels.empty()) rank_top_scores(scores, top_labels, predictor.emulates_fasttext);
    if (!uses_sigmoid) apply_softmax(scores.data(), label_count);
    for (size_t j = 0; j < text_probabilities.size(); ++j) {
      const float value = scores[top_labels.empty() ? j : top_labels[j]];
      text_probabilities[j] = uses_sigmoid ? sigmoid(value) : value;
    }
  }
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(predict_labels)
}  // namespace nearfield::text
