// The forward-backward and Viterbi algorithms, shared by hidden Markov models and conditional
// random fields.
//
// The score of a path is the sum of its start score, its transition scores and the emission score
// of its state at each step. All scores are logarithms, and may be minus infinity.
#pragma once

#include "base/dispatch.hpp"
#include "base/parallel.hpp"
#include "linalg/row_blocks.hpp"

namespace nearfield::graphical {

// Rows are padded to `padded_width` with unreachable states.
struct Chain {
  Chain(const double* start_scores, MatrixView<const double> transition_scores);

  size_t state_count, padded_width;
  Array<double> start_scores;
  Matrix<double> transition_scores;
  // exp(score - shift), where each shift is the maximum score, so that no potential exceeds 1.
  Array<double> start_potentials;
  Matrix<double> transition_potentials, transposed_potentials;
  double start_shift, transition_shift;
};

// One worker's buffers for the current sequence, with a padded row per step.
class Trellis {
 public:
  Trellis(const Chain& chain, Context& context, Chunk chunk)
      : chain(chain), context_(context), worker_(chunk.worker) {}

  // Allocates the buffers. The caller then fills the first chain.state_count columns of `scores`.
  void resize(size_t step_count);

  // Fills `marginals`, and adds the expected counts to `transition_counts`, which is shaped like
  // chain.transition_potentials. Returns the log partition function; if that is minus infinity, no
  // other output is set.
  double run_forward_backward(double* transition_counts);

  // Writes the best path to `path` and returns its score. Ties go to the lowest state.
  double run_viterbi(Index* path);

  // Checks for an interrupt after every 2^20 multiply-adds, which take milliseconds.
  void record_work(size_t operation_count) {
    if ((work_since_checkpoint_ += operation_count) > size_t{1} << 20)
      work_since_checkpoint_ = 0, context_.checkpoint(worker_);
  }

  const Chain& chain;
  MatrixView<double> scores, marginals;
  MatrixView<double> forward, emissions;  // scratch buffers

 private:
  double run_forward_backward_in_log_space(double* transition_counts);

  Context& context_;
  size_t worker_, work_since_checkpoint_ = 0;
  Array<double> buffer_;
};

// run_forward_backward in linear space, rescaled at each step. Returns NaN, and leaves
// `transition_counts` unchanged, if an underflow could affect the result.
extern const Kernel<double(Trellis& trellis, double* transition_counts)>
    run_scaled_forward_backward;

// Sets forward[t] to the Viterbi score of each state at step t, minus their maximum. Returns the
// score of the best path.
extern const Kernel<double(Trellis& trellis)> compute_viterbi_scores;

}  // namespace nearfield::graphical
