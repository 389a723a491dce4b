#include "graphical/chain.hpp"

#include "graphical/logsumexp.hpp"

namespace nearfield::graphical {

Chain::Chain(const double* start, MatrixView<const double> transitions)
    : state_count(transitions.rows),
      padded_width(round_up(state_count, linalg::kPadding)),
      start_scores(padded_width, kLogZero),
      transition_scores(padded_width, padded_width, kLogZero),
      start_potentials(padded_width, 0.0),
      transition_potentials(padded_width, padded_width, 0.0),
      transposed_potentials(padded_width, padded_width, 0.0),
      start_shift(*std::max_element(start, start + state_count)),
      transition_shift(*std::max_element(transitions[0], transitions[state_count])) {
  for (size_t i = 0; i < state_count; ++i) {
    start_potentials[i] = std::exp((start_scores[i] = start[i]) - start_shift);
    for (size_t j = 0; j < state_count; ++j) {
      transition_scores[i][j] = transitions[i][j];
      transition_potentials[i][j] = transposed_potentials[j][i] =
          std::exp(transition_scores[i][j] - transition_shift);
    }
  }
}

void Trellis::resize(size_t step_count) {
  const size_t view_size = step_count * chain.padded_width;
  if (buffer_.size() < 4 * view_size) buffer_ = Array<double>(4 * view_size);
  for (double* next_data = buffer_.data();
       MatrixView<double>* view : {&scores, &marginals, &forward, &emissions}) {
    *view = {std::exchange(next_data, next_data + view_size), step_count, chain.padded_width};
  }
  for (size_t t = 0; t < step_count; ++t)
    std::fill(scores[t] + chain.state_count, scores[t + 1], kLogZero);
}

double Trellis::run_forward_backward(double* transition_counts) {
  const double log_partition = run_scaled_forward_backward(*this, transition_counts);
  return std::isnan(log_partition) ? run_forward_backward_in_log_space(transition_counts)
                                   : log_partition;
}

// The fallback for a sequence whose most probable paths underflow at some step in linear space.
double Trellis::run_forward_backward_in_log_space(double* transition_counts) {
  const size_t state_count = chain.state_count, step_count = scores.rows;
  double log_partition = 0;
  for (size_t t = 0; t < step_count; ++t) {
    for (size_t j = 0; j < state_count; ++j) {
      const auto incoming_score = [&](size_t i) {
        return forward[t - 1][i] + chain.transition_scores[i][j];
      };
      forward[t][j] = scores[t][j] +
                      (t == 0 ? chain.start_scores[j] : log_sum_exp(state_count, incoming_score));
    }
    record_work(state_count * state_count);
    const double log_scale = normalize_log_values({forward[t], state_count});
    if (log_scale == kLogZero) return log_scale;
    log_partition += log_scale;
    for (size_t j = 0; j < state_count; ++j) emissions[t][j] = scores[t][j] - log_scale;
  }
  for (size_t t = step_count; t-- > 0;) {
    record_work(state_count * state_count);
    std::fill_n(marginals[t], chain.padded_width, 0.0);
    for (size_t i = 0; i < state_count; ++i) {
      const auto outgoing_score = [&](size_t j) {
        return chain.transition_scores[i][j] + emissions[t + 1][j];
      };
      const double backward = t + 1 == step_count ? 0 : log_sum_exp(state_count, outgoing_score);
      marginals[t][i] = std::exp(forward[t][i] + backward);
      emissions[t][i] += backward;
      for (size_t j = 0; transition_counts && t + 1 < step_count && j < state_count; ++j) {
        transition_counts[i * chain.padded_width + j] +=
            std::exp(forward[t][i] + outgoing_score(j));
      }
    }
  }
  return log_partition;
}

double Trellis::run_viterbi(Index* path) {
  const double path_score = compute_viterbi_scores(*this);
  for (size_t t = scores.rows; t-- > 0;) {
    double best_score = kLogZero;
    path[t] = 0;
    for (size_t i = 0; path_score > kLogZero && i < chain.state_count; ++i) {
      const double score =
          forward[t][i] + (t + 1 < scores.rows ? chain.transition_scores[i][path[t + 1]] : 0);
      if (score > best_score) best_score = score, path[t] = Index(i);
    }
  }
  return path_score;
}

}  // namespace nearfield::graphical
