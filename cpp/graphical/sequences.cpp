#include "graphical/sequences.hpp"

#include "base/accumulate.hpp"
#include "graphical/logsumexp.hpp"
#include "structures/alias_sampler.hpp"

namespace nearfield::graphical {
namespace {

// Copies the scores of `sequence` into `trellis`. Returns false if the sequence is empty.
bool load_sequence(const Sequences& sequences, size_t sequence, Trellis& trellis) {
  const Offset first_step = sequences.offsets[sequence];
  trellis.resize(sequences.offsets[sequence + 1] - first_step);
  for (size_t t = 0; t < trellis.scores.rows; ++t) {
    const size_t row = sequences.symbols ? sequences.symbols[first_step + t] : first_step + t;
    std::copy_n(sequences.emission_scores[row], sequences.emission_scores.columns,
                trellis.scores[t]);
  }
  return trellis.scores.rows > 0;
}

}  // namespace

Expectations compute_expectations(Context& context, const Chain& chain, const Sequences& sequences,
                                  bool sum_by_symbol) {
  const size_t state_count = chain.state_count, step_count = sequences.offsets.back(),
               padded_pair_count = chain.transition_potentials.values.size();
  Expectations result{
      Array<double>(sequences.size(), 0.0), Array<double>(state_count),
      Matrix<double>(state_count, state_count),
      Matrix<double>(sum_by_symbol ? sequences.emission_scores.rows : step_count, state_count)};
  Array<double> sums(padded_pair_count + state_count +
                     (sum_by_symbol ? result.posteriors.values.size() : 0));
  parallel_accumulate(
      context, sequences.size(), step_count * padded_pair_count, sums,
      [&](Chunk chunk, double* chunk_sums) {
        Trellis trellis(chain, context, chunk);
        const MatrixView<double> symbol_counts{chunk_sums + padded_pair_count + state_count,
                                               sequences.emission_scores.rows, state_count};
        for (size_t sequence = chunk.begin; sequence < chunk.end; ++sequence) {
          if (!load_sequence(sequences, sequence, trellis) ||
              (result.log_partitions[sequence] = trellis.run_forward_backward(chunk_sums)) ==
                  kLogZero)
            continue;
          for (size_t i = 0; i < state_count; ++i)
            chunk_sums[padded_pair_count + i] += trellis.marginals[0][i];
          for (size_t t = 0, step = sequences.offsets[sequence]; t < trellis.scores.rows;
               ++t, ++step) {
            const double* __restrict const marginals = trellis.marginals[t];
            double* __restrict const output =
                sum_by_symbol ? symbol_counts[sequences.symbols[step]] : result.posteriors[step];
            for (size_t i = 0; i < state_count; ++i)
              output[i] = marginals[i] + (sum_by_symbol ? output[i] : 0);
          }
        }
      });
  for (size_t i = 0; i < state_count; ++i)
    std::copy_n(&sums[i * chain.padded_width], state_count, result.transition_counts[i]);
  std::copy_n(&sums[padded_pair_count], state_count, result.start_counts.begin());
  std::copy(sums.begin() + padded_pair_count + state_count, sums.end(), result.posteriors[0]);
  return result;
}

Paths find_best_paths(Context& context, const Chain& chain, const Sequences& sequences) {
  Paths paths{Array<double>(sequences.size(), 0.0), Array<Index>(sequences.offsets.back())};
  const size_t work_per_sequence =
      paths.states.size() * chain.transition_potentials.values.size() / 4 / sequences.size();
  parallel_for(context, sequences.size(), compute_grain(work_per_sequence), [&](Chunk chunk) {
    Trellis trellis(chain, context, chunk);
    for (size_t sequence = chunk.begin; sequence < chunk.end; ++sequence) {
      if (load_sequence(sequences, sequence, trellis))
        paths.scores[sequence] = trellis.run_viterbi(&paths.states[sequences.offsets[sequence]]);
    }
  });
  return paths;
}

Array<Index> sample_path(Context& context, const Chain& chain, size_t step_count,
                         std::uint64_t seed) {
  std::vector<structures::AliasSampler> samplers;  // one per state, then one for the start
  for (size_t i = 0; i <= chain.state_count; ++i) {
    const double* const probabilities =
        i < chain.state_count ? chain.transition_potentials[i] : chain.start_potentials.data();
    samplers.emplace_back(std::vector<float>(probabilities, probabilities + chain.state_count));
  }
  Array<Index> path(step_count);
  Random random(seed);
  for (size_t t = 0; t < step_count; ++t) {
    path[t] = samplers[t == 0 ? chain.state_count : path[t - 1]](random);
    if (t % 65536 == 0) context.progress.poll();
  }
  return path;
}

}  // namespace nearfield::graphical
