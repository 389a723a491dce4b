// Training a linear-chain conditional random field (Lafferty, McCallum and Pereira 2001).
#pragma once

#include "graphical/chain.hpp"
#include "linalg/sparse_rows.hpp"
#include "optimize/minimize.hpp"

namespace nearfield::graphical {

struct CrfProblem {
  linalg::SparseInput tokens;  // one column per attribute; indices need not be sorted
  const Index* labels;
  std::span<const Offset> sequence_offsets;
  size_t label_count;
  // Attribute a has the weights in [weight_offsets[a], weight_offsets[a + 1]), whose labels are in
  // `weight_labels`. The transition weights follow all attribute weights.
  std::span<const Offset> weight_offsets;
  const Index* weight_labels;
  // A diagonal preconditioner: weight = optimized variable * scale. A scale of 0 fixes it at zero.
  std::span<const double> weight_scales;
  double l1, l2;
};

// Minimizes the negative log-likelihood plus l1 * |w|_1 + l2 * |w|^2, starting from w = 0.
optimize::Minimum train_crf(Context& context, const CrfProblem& problem,
                            const optimize::StoppingCriteria& stopping, std::span<double> weights);

// The contribution of one attribute to a token's scores: either the padded row of weights that
// starts at `table_index`, or, for an attribute with few labels, the single weight of `label`.
struct Term {
  std::uint32_t table_index, label;
  double value;
};
struct TokenBatch {
  // Token t has its padded-row terms in [term_offsets[2t], term_offsets[2t + 1]), followed by its
  // single-weight terms. kPrefetchDistance padding terms follow those of the last token.
  const Term* terms;
  const Offset* term_offsets;
  MatrixView<double> rows;
};
inline constexpr size_t kPrefetchDistance = 16;

// score_tokens: rows += attributes * weights. add_token_gradients: gradient += attributes' * rows.
extern const Kernel<void(const TokenBatch& batch, const double* weights)> score_tokens;
extern const Kernel<void(const TokenBatch& batch, double* gradient)> add_token_gradients;

}  // namespace nearfield::graphical
