// Forward-backward and Viterbi over many sequences in parallel, and path sampling.
#pragma once

#include "base/parallel.hpp"
#include "graphical/chain.hpp"

namespace nearfield::graphical {

// Sequence s has the steps in [offsets[s], offsets[s + 1]), and may be empty. The scores of step t
// are emission_scores[symbols[t]], or emission_scores[t] if `symbols` is null.
struct Sequences {
  std::span<const Offset> offsets;
  MatrixView<const double> emission_scores;
  const Index* symbols;

  size_t size() const { return offsets.size() - 1; }
};

struct Expectations {
  Array<double> log_partitions;  // one per sequence
  Array<double> start_counts;    // expected counts, like transition_counts
  Matrix<double> transition_counts;
  Matrix<double> posteriors;  // one row per step, or per symbol if `sum_by_symbol`
};
Expectations compute_expectations(Context& context, const Chain& chain, const Sequences& sequences,
                                  bool sum_by_symbol);

struct Paths {
  Array<double> scores;
  Array<Index> states;
};
Paths find_best_paths(Context& context, const Chain& chain, const Sequences& sequences);

// Samples the states of a Markov chain. The scores of `chain` must be log-probabilities.
Array<Index> sample_path(Context& context, const Chain& chain, size_t step_count,
                         std::uint64_t seed);

}  // namespace nearfield::graphical
