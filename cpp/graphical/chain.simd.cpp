#include "graphical/chain.hpp"

#include <cmath>

#include "base/simd_math.hpp"

namespace nearfield::graphical {
NEARFIELD_KERNELS_BEGIN
namespace {

constexpr size_t kTileColumns = linalg::kPadding, kVectorsPerTileRow = kTileColumns / kDoubles;
// Underflow is negligible while the inverse scales and the backward sums stay below this bound.
constexpr double kMaxScale = 1e100;

inline double find_row_max(const double* row, size_t padded_width) {
  Doubles lane_maxima = load<Doubles>(row);
  for (size_t j = kDoubles; j < padded_width; j += kDoubles)
    lane_maxima = max(lane_maxima, load<Doubles>(row + j));
  double max_score = lane_maxima[0];
  for (size_t lane = 1; lane < kDoubles; ++lane) max_score = std::max(max_score, lane_maxima[lane]);
  return max_score;
}

// Calls consume(j, lanes) for each vector of row * matrix. Two sets of accumulators halve the
// length of the dependency chain.
template <class Consumer>
inline void multiply_row_by_matrix(const double* row, const Matrix<double>& matrix,
                                   size_t state_count, const Consumer& consume) {
  for (size_t j = 0; j < matrix.columns; j += kTileColumns) {
    Doubles sums[2][kVectorsPerTileRow] = {};
    for (size_t i = 0; i < state_count; i += 2) {
      for (size_t parity = 0; parity < 2; ++parity) {
        for (size_t v = 0; v < kVectorsPerTileRow; ++v) {
          sums[parity][v] += row[i + parity] * load<Doubles>(matrix[i + parity] + j + v * kDoubles);
        }
      }
    }
    for (size_t v = 0; v < kVectorsPerTileRow; ++v)
      consume(j + v * kDoubles, sums[0][v] + sums[1][v]);
  }
}

// transition_counts += transition_potentials * (sum over t of outer(forward[t - 1], emissions[t])).
inline void add_transition_counts(Trellis& trellis, double* transition_counts) {
  const Chain& chain = trellis.chain;
  const auto forward = trellis.forward, emissions = trellis.emissions;
  constexpr size_t kTileRows = 8 / kVectorsPerTileRow;
  for (size_t i = 0; i < chain.state_count; i += kTileRows) {
    for (size_t j = 0; j < chain.padded_width; j += kTileColumns) {
      trellis.record_work(emissions.rows * kTileRows * kTileColumns);
      Doubles tile[kTileRows][kVectorsPerTileRow] = {};
      for (size_t t = 1; t < emissions.rows; ++t) {
        for (size_t v = 0; v < kVectorsPerTileRow; ++v) {
          const Doubles next_emissions =
              keep_in_register(load<Doubles>(emissions[t] + j + v * kDoubles));
          for (size_t tile_row = 0; tile_row < kTileRows; ++tile_row)
            tile[tile_row][v] += forward[t - 1][i + tile_row] * next_emissions;
        }
      }
      for (size_t tile_row = 0; tile_row < kTileRows; ++tile_row) {
        for (size_t v = 0; v < kVectorsPerTileRow; ++v) {
          const size_t offset = (i + tile_row) * chain.padded_width + j + v * kDoubles;
          store(transition_counts + offset,
                load<Doubles>(transition_counts + offset) +
                    tile[tile_row][v] * load<Doubles>(chain.transition_potentials[0] + offset));
        }
      }
    }
  }
}

}  // namespace

double run_scaled_forward_backward(Trellis& trellis, double* transition_counts) {
  const Chain& chain = trellis.chain;
  const auto scores = trellis.scores, forward = trellis.forward, emissions = trellis.emissions;
  const size_t step_count = scores.rows, padded_width = chain.padded_width;
  double log_partition = chain.start_shift + chain.transition_shift * double(step_count - 1),
         scale_product = 1;
  for (size_t t = 0; t < step_count; ++t) {
    const double max_score = find_row_max(scores[t], padded_width);
    if (max_score == -INFINITY) return max_score;
    log_partition += max_score;
    for (size_t j = 0; j < padded_width; j += kDoubles) {
      store(emissions[t] + j, exp_negative(load<Doubles>(scores[t] + j) - max_score, -690));
    }
  }
  // The forward pass divides both forward[t] and emissions[t] by the scale of step t.
  for (size_t t = 0; t < step_count; ++t) {
    trellis.record_work(padded_width * padded_width);
    Doubles sums{};
    const auto store_forward = [&](size_t j, Doubles incoming) {
      const Doubles unscaled = incoming * load<Doubles>(emissions[t] + j);
      store(forward[t] + j, unscaled);
      sums += unscaled;
    };
    for (size_t j = 0; t == 0 && j < padded_width; j += kDoubles)
      store_forward(j, load<Doubles>(&chain.start_potentials[j]));
    if (t > 0)
      multiply_row_by_matrix(forward[t - 1], chain.transition_potentials, chain.state_count,
                             store_forward);
    const double scale = sum(sums), inverse_scale = 1 / scale;
    if (!(inverse_scale < kMaxScale)) return NAN;
    for (size_t j = 0; j < padded_width; j += kDoubles) {
      store(forward[t] + j, load<Doubles>(forward[t] + j) * inverse_scale);
      store(emissions[t] + j, load<Doubles>(emissions[t] + j) * inverse_scale);
    }
    scale_product *= scale;
    if (scale_product < 1 / kMaxScale || scale_product > kMaxScale)
      log_partition += __builtin_log(std::exchange(scale_product, 1));
  }
  // The backward pass multiplies emissions[t] by the backward variables of step t.
  std::copy_n(forward[step_count - 1], padded_width, trellis.marginals[step_count - 1]);
  Doubles backward_sums{};
  for (size_t t = step_count - 1; t-- > 0;) {
    trellis.record_work(padded_width * padded_width);
    multiply_row_by_matrix(emissions[t + 1], chain.transposed_potentials, chain.state_count,
                           [&](size_t j, Doubles backward) {
                             backward_sums += backward;
                             store(trellis.marginals[t] + j,
                                   load<Doubles>(forward[t] + j) * backward);
                             store(emissions[t] + j, load<Doubles>(emissions[t] + j) * backward);
                           });
  }
  if (!(sum(backward_sums) < kMaxScale)) return NAN;
  if (transition_counts) add_transition_counts(trellis, transition_counts);
  return log_partition + __builtin_log(scale_product);
}

double compute_viterbi_scores(Trellis& trellis) {
  const Chain& chain = trellis.chain;
  const auto scores = trellis.scores, forward = trellis.forward;
  double path_score = 0;
  for (size_t t = 0; t < scores.rows; ++t) {
    for (size_t j = 0; j < chain.padded_width; j += kDoubles) {
      Doubles best_scores =
          t == 0 ? load<Doubles>(&chain.start_scores[j]) : splat(double(-INFINITY));
      for (size_t i = 0; t > 0 && i < chain.state_count; ++i) {
        best_scores =
            max(best_scores, forward[t - 1][i] + load<Doubles>(chain.transition_scores[i] + j));
      }
      store(forward[t] + j, best_scores + load<Doubles>(scores[t] + j));
    }
    trellis.record_work(chain.padded_width * chain.padded_width);
    const double max_score = find_row_max(forward[t], chain.padded_width);
    if (max_score == -INFINITY) return max_score;
    path_score += max_score;
    for (size_t j = 0; j < chain.padded_width; j += kDoubles)
      store(forward[t] + j, load<Doubles>(forward[t] + j) - max_score);
  }
  return path_score;
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(run_scaled_forward_backward)
NEARFIELD_EXPORT(compute_viterbi_scores)
}  // namespace nearfield::graphical
