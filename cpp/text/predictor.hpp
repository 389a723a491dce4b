// Predicts the labels of a text from its vector.
#pragma once

#include <optional>

#include "base/dispatch.hpp"
#include "structures/huffman_tree.hpp"
#include "text/output_layer.hpp"

namespace nearfield::text {

struct Predictor {
  // `output` has one row and `counts` one item per label. With `emulates_fasttext`, ties are broken
  // and sigmoids are quantized as in fastText, whose lookup table covers ±8 in steps of 1/32.
  Predictor(Loss loss, MatrixView<const float> output, std::span<const double> counts,
            bool emulates_fasttext);

  Loss loss;
  Matrix<float> output;  // zero-padded to a multiple of kLanes
  std::optional<structures::HuffmanTree> tree;
  bool emulates_fasttext;
};

// Writes the most probable labels of each vector and their probabilities, in descending order. If
// `labels` has no columns, writes the probabilities of all labels in label order. Throws
// range_error if a score is not finite.
extern const Kernel<void(const Predictor& predictor, MatrixView<const float> vectors,
                         MatrixView<Index> labels, MatrixView<float> probabilities)>
    predict_labels;

}  // namespace nearfield::text
