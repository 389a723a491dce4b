// The SGD update that all text models use.
//
// Hidden vectors are scored against output rows. A loss converts the scores to steps, and then both
// sides are updated: hidden i by step(i, j) * output j, and output j by step(i, j) * hidden i.
// Scoring and updating each process a tile of m hidden vectors and n outputs in one pass over the
// columns.
//
// `width` must be a multiple of kWidth, unless a function states otherwise.
#pragma once

#include <cmath>

#include "base/simd_math.hpp"
#include "text/features.hpp"

namespace nearfield::text {
NEARFIELD_KERNELS_BEGIN

// A 2 x 6 tile of scores fills 12 of AVX2's 16 registers, and fits one word and five negatives.
inline constexpr size_t kTileSize = 6;

// Calls body.operator()<k>() with the constant k = min(count, n). `count` must be positive.
template <size_t n = kTileSize, class Body>
inline void with_tile_size(size_t count, const Body& body) {
  if constexpr (n > 1) {
    if (count < n) return with_tile_size<n - 1>(count, body);
  }
  body.template operator()<n>();
}

inline Floats4 sum_lanes(Floats a, Floats b, Floats c, Floats d) {
  const Floats ab = select_even_lanes(a, b) + select_odd_lanes(a, b),
               cd = select_even_lanes(c, d) + select_odd_lanes(c, d);
  return fold(select_even_lanes(ab, cd) + select_odd_lanes(ab, cd));
}

// scores[i * n + j] = hidden[i] · outputs[j]. May write up to three floats past the end.
template <size_t m, size_t n>
inline void score_tile(const float* const* hidden, const float* const* outputs, size_t width,
                       float* scores) {
  Floats dots[round_up(m * n, 4)] = {};
  for (size_t column = 0; column < width; column += kWidth) {
    Floats sources[m];
    for (size_t i = 0; i < m; ++i) sources[i] = load(hidden[i] + column);
    for (size_t j = 0; j < n; ++j) {
      const Floats output =
          m > 1 ? keep_in_register(load(outputs[j] + column)) : load(outputs[j] + column);
      for (size_t i = 0; i < m; ++i) dots[i * n + j] += sources[i] * output;
    }
  }
  for (size_t k = 0; k < m * n; k += 4) {
    store(scores + k, sum_lanes(dots[k], dots[k + 1], dots[k + 2], dots[k + 3]));
  }
}

// Like score_tile, for one hidden vector and any number of outputs.
inline void score_outputs(const float* hidden, const float* const* outputs, size_t output_count,
                          size_t width, float* scores) {
  size_t j = 0;
  for (; j + 8 <= output_count; j += 8) score_tile<1, 8>(&hidden, outputs + j, width, scores + j);
  for (; j < output_count; j += kTileSize) {
    with_tile_size(output_count - j,
                   [&]<size_t n>() { score_tile<1, n>(&hidden, outputs + j, width, scores + j); });
  }
}

// Applies steps[i * n + j]. The delta of hidden[i] is added to destinations[i], which may alias it.
// A row may appear twice on either side.
template <size_t m, size_t n>
inline void update_tile(const float* const* hidden, float* const* destinations,
                        float* const* outputs, size_t width, const float* steps) {
  // Copy the pointers, because the compiler must otherwise assume that each store changes them.
  const float* source_rows[m];
  float *destination_rows[m], *rows[n];
  for (size_t i = 0; i < m; ++i) source_rows[i] = hidden[i], destination_rows[i] = destinations[i];
  for (size_t j = 0; j < n; ++j) rows[j] = outputs[j];
  for (size_t column = 0; column < width; column += kWidth) {
    Floats sources[m], deltas[m] = {};
    for (size_t i = 0; i < m; ++i) sources[i] = load(source_rows[i] + column);
    for (size_t j = 0; j < n; ++j) {
      const Floats old_values = keep_in_register(load(rows[j] + column));
      Floats new_values = old_values;
      for (size_t i = 0; i < m; ++i) {
        const float step = steps[i * n + j];
        deltas[i] += step * old_values;
        new_values += step * sources[i];
      }
      store(rows[j] + column, new_values);
    }
    for (size_t i = 0; i < m; ++i) {
      store(destination_rows[i] + column, load(destination_rows[i] + column) + deltas[i]);
    }
  }
}

// Accumulates the logistic loss of scores whose signs are flipped so that every target is 0.
class LogisticLoss {
 public:
  LogisticLoss() : product_(splat(1.0f)) {}

  // Returns the predicted probability of the wrong class. Only the first `lane_count` lanes
  // contribute to the loss.
  Floats compute_errors(Floats scores, std::int32_t lane_count) {
    const Floats magnitude = abs(scores);
    const Floats tail = exp_negative(-min(magnitude, splat(30.0f)));  // never subnormal
    // The loss is max(score, 0) + ln(1 + tail). Multiplying the factors amortizes the logarithm.
    linear_sum_ += keep_first_lanes(scores + magnitude, lane_count);
    product_ *= 1 + keep_first_lanes(tail, lane_count);
    if (++factor_count_ == 64) flush_loss();
    return (scores > 0 ? splat(1.0f) : tail) / (1 + tail);
  }

  double compute_loss() { return flush_loss(), loss_; }

 private:
  void flush_loss() {
    loss_ += sum(0.5f * linear_sum_ + log(product_));
    linear_sum_ = Floats{}, product_ = splat(1.0f), factor_count_ = 0;
  }

  Floats linear_sum_{}, product_;
  int factor_count_ = 0;
  double loss_ = 0;
};

// Converts `score_count` scores to probabilities in place, and returns their log-sum-exp. `scores`
// must have capacity up to a multiple of kLanes.
inline float apply_softmax(float* scores, size_t score_count) {
  const size_t end = round_up(score_count, kWidth);
  Floats lane_maxima = splat(scores[0]), totals{};
  const Floats first_score = lane_maxima;
  const auto load_valid_scores = [&](size_t offset) {
    return get_lane_indices() < std::int32_t(score_count - offset) ? load(scores + offset)
                                                                   : first_score;
  };
  for (size_t offset = 0; offset < end; offset += kWidth) {
    lane_maxima = max(lane_maxima, load_valid_scores(offset));
  }
  float max_score = lane_maxima[0];
  for (size_t lane = 1; lane < kWidth; ++lane) max_score = std::max(max_score, lane_maxima[lane]);
  for (size_t offset = 0; offset < end; offset += kWidth) {
    const Floats weights = exp_negative(max(load_valid_scores(offset) - max_score, splat(-60.0f)));
    totals += keep_first_lanes(weights, std::int32_t(score_count - offset));
    store(scores + offset, weights);
  }
  const float total = sum(totals), scale = 1 / total;
  for (size_t offset = 0; offset < end; offset += kWidth) {
    store(scores + offset, load(scores + offset) * scale);
  }
  return max_score + std::log(total);
}

// Calls body.operator()<vector count>(column) for blocks that cover the full SIMD vectors of a row.
template <class Body>
inline void for_each_column_block(size_t width, const Body& body) {
  constexpr size_t kMaxVectorCount = 14;  // leaves two registers free
  for (size_t column = 0; column + kWidth <= width; column += kMaxVectorCount * kWidth) {
    with_tile_size<kMaxVectorCount>((width - column) / kWidth,
                                    [&]<size_t n>() { body.template operator()<n>(column); });
  }
}

// result = Σ weight(i) * rows[i], for any `width`.
template <class Weight>
inline void compute_weighted_sum(const float* const* rows, size_t row_count, size_t width,
                                 float* result, const Weight& weight) {
  const auto sum_block = [&]<size_t n>(size_t column) {
    Floats sums[n] = {};
    for (size_t i = 0; i < row_count; ++i) {
      const float factor = weight(i);
      for (size_t k = 0; k < n; ++k) sums[k] += factor * load(rows[i] + column + k * kWidth);
    }
    for (size_t k = 0; k < n; ++k) store(result + column + k * kWidth, sums[k]);
  };
  for_each_column_block(width, sum_block);
  if (width % kWidth == 0) return;
  if (width > kWidth) return sum_block.template operator()<1>(width - kWidth);
  for (size_t column = 0; column < width; ++column) {
    float total = 0;
    for (size_t i = 0; i < row_count; ++i) total += weight(i) * rows[i][column];
    result[column] = total;
  }
}

// rows[i] += scale(i) * delta.
template <class Scale>
inline void add_to_rows(float* const* rows, size_t row_count, size_t width, const float* delta,
                        const Scale& scale) {
  for_each_column_block(width, [&]<size_t n>(size_t column) {
    Floats deltas[n];
    for (size_t k = 0; k < n; ++k) deltas[k] = load(delta + column + k * kWidth);
    for (size_t i = 0; i < row_count; ++i) {
      float* const row = rows[i] + column;
      const float factor = scale(i);
      for (size_t k = 0; k < n; ++k) {
        store(row + k * kWidth, load(row + k * kWidth) + factor * deltas[k]);
      }
    }
  });
}

NEARFIELD_KERNELS_END
}  // namespace nearfield::text
