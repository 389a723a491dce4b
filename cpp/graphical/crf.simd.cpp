#include "graphical/crf.hpp"

#include "base/simd.hpp"

namespace nearfield::graphical {
NEARFIELD_KERNELS_BEGIN
namespace {

// A tile of the token's row stays in registers while all terms in [begin, end) are applied.
template <bool is_scoring, size_t vector_count, class Weight>
inline void apply_terms_to_tile(const Term* begin, const Term* end, double* row, Weight* table) {
  Doubles lanes[vector_count];
  for (size_t v = 0; v < vector_count; ++v) lanes[v] = load<Doubles>(row + v * kDoubles);
  for (const Term* term = begin; term < end; ++term) {
    prefetch(table + term[kPrefetchDistance].table_index, vector_count * kDoubles);
    Weight* const weight_row = table + term->table_index;
    const double value = term->value;
    for (size_t v = 0; v < vector_count; ++v) {
      const Doubles weights = load<Doubles>(weight_row + v * kDoubles);
      if constexpr (is_scoring)
        lanes[v] += value * weights;
      else
        store(weight_row + v * kDoubles, weights + value * lanes[v]);
    }
  }
  for (size_t v = 0; is_scoring && v < vector_count; ++v) store(row + v * kDoubles, lanes[v]);
}

template <bool is_scoring, class Weight>
inline void apply_terms(const TokenBatch& batch, Weight* table) {
  constexpr size_t kTileColumns = linalg::kPadding, kVectorsPerTileRow = kTileColumns / kDoubles;
  for (size_t t = 0; t < batch.rows.rows; ++t) {
    const Term* const begin = batch.terms + batch.term_offsets[2 * t];
    const Term* const single_terms = batch.terms + batch.term_offsets[2 * t + 1];
    double* const row = batch.rows[t];
    size_t j = 0;
    for (; j + 3 * kTileColumns <= batch.rows.columns; j += 3 * kTileColumns)
      apply_terms_to_tile<is_scoring, 3 * kVectorsPerTileRow>(begin, single_terms, row + j,
                                                              table + j);
    for (; j < batch.rows.columns; j += kTileColumns)
      apply_terms_to_tile<is_scoring, kVectorsPerTileRow>(begin, single_terms, row + j, table + j);
    for (const Term *term = single_terms, *end = batch.terms + batch.term_offsets[2 * t + 2];
         term < end; ++term) {
      prefetch(table + term[kPrefetchDistance].table_index);
      if constexpr (is_scoring)
        row[term->label] += term->value * table[term->table_index];
      else
        table[term->table_index] += term->value * row[term->label];
    }
  }
}

}  // namespace

void score_tokens(const TokenBatch& batch, const double* weights) {
  apply_terms<true>(batch, weights);
}
void add_token_gradients(const TokenBatch& batch, double* gradient) {
  apply_terms<false>(batch, gradient);
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(score_tokens)
NEARFIELD_EXPORT(add_token_gradients)
}  // namespace nearfield::graphical
