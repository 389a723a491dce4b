#include "text/predictor.hpp"

namespace nearfield::text {

Predictor::Predictor(Loss loss, MatrixView<const float> rows, std::span<const double> counts,
                     bool emulates_fasttext)
    : loss(loss),
      output(rows.rows, round_up(rows.columns, kLanes), 0.0f),
      emulates_fasttext(emulates_fasttext) {
  for (size_t row = 0; row < rows.rows; ++row) std::copy_n(rows[row], rows.columns, output[row]);
  if (loss == Loss::hierarchical) tree.emplace(counts);
}

}  // namespace nearfield::text
