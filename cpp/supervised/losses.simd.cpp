#include "supervised/losses.hpp"

#include "base/simd_math.hpp"

namespace nearfield::supervised {
NEARFIELD_KERNELS_BEGIN
namespace {

inline Doubles get_class_indicator(Doubles targets, size_t output, size_t output_count) {
  return targets == double(output_count == 1 ? 1 : output) ? splat(1.0) : splat(0.0);
}

inline Doubles differentiate_softmax(MatrixView<double> scores, size_t i, Doubles targets,
                                     Doubles weights) {
  Doubles max_score = load<Doubles>(scores[0] + i), total{}, target_score{};
  for (size_t k = 1; k < scores.rows; ++k) max_score = max(max_score, load<Doubles>(scores[k] + i));
  for (size_t k = 0; k < scores.rows; ++k) {
    const Doubles shifted = load<Doubles>(scores[k] + i) - max_score,
                  exponential = exp_negative(shifted);
    store(scores[k] + i, exponential);
    total += exponential;
    target_score += shifted * get_class_indicator(targets, k, scores.rows);
  }
  const Doubles inverse_total = 1.0 / total;
  for (size_t k = 0; k < scores.rows; ++k) {
    const Doubles probability = load<Doubles>(scores[k] + i) * inverse_total;
    store(scores[k] + i, weights * (probability - get_class_indicator(targets, k, scores.rows)));
  }
  return log(total) - target_score;
}

}  // namespace

double compute_loss_derivatives(Loss loss, MatrixView<double> scores, size_t row_count,
                                const double* target_values, const double* weight_values) {
  Doubles total{};
  for (size_t i = 0; i < row_count; i += kDoubles) {
    const auto targets = load<Doubles>(target_values + i),
               weights = load<Doubles>(weight_values + i);
    if (loss == Loss::softmax) {
      total += weights * differentiate_softmax(scores, i, targets, weights);
      continue;
    }
    for (size_t k = 0; k < scores.rows; ++k) {
      const Doubles score = load<Doubles>(scores[k] + i);
      const Doubles sign = 2.0 * get_class_indicator(targets, k, scores.rows) - 1.0,
                    margin = sign * score;
      Doubles derivative;
      if (loss == Loss::squared) {
        derivative = score - targets;
        total += weights * derivative * derivative / 2.0;
      } else if (loss == Loss::squared_hinge) {
        const Doubles violation = margin >= 1.0 ? splat(0.0) : 1.0 - margin;
        derivative = -2.0 * sign * violation;
        total += weights * violation * violation;
      } else {
        const Doubles exponential = exp_negative(min(margin, -margin));
        derivative = -sign * (margin > 0.0 ? exponential : splat(1.0)) / (1.0 + exponential);
        total += weights * (log(1.0 + exponential) - (margin > 0.0 ? splat(0.0) : margin));
      }
      store(scores[k] + i, weights * derivative);
    }
  }
  return sum(total);
}

void multiply_loss_hessian(Loss loss, MatrixView<double> directions,
                           MatrixView<const double> derivatives, size_t row_count,
                           const double* target_values, const double* weight_values) {
  for (size_t i = 0; i < row_count; i += kDoubles) {
    const auto targets = load<Doubles>(target_values + i),
               weights = load<Doubles>(weight_values + i);
    const Doubles inverse_weights = weights > 0.0 ? 1.0 / weights : splat(0.0);
    Doubles mean{};  // of `directions`, weighted by the softmax probabilities
    for (size_t k = 0; loss == Loss::softmax && k < directions.rows; ++k) {
      mean +=
          load<Doubles>(directions[k] + i) * (load<Doubles>(derivatives[k] + i) * inverse_weights +
                                              get_class_indicator(targets, k, directions.rows));
    }
    for (size_t k = 0; k < directions.rows; ++k) {
      const Doubles derivative = load<Doubles>(derivatives[k] + i),
                    magnitude = max(derivative, -derivative);
      Doubles curvature = weights;
      if (loss == Loss::logistic) curvature = magnitude * (1.0 - magnitude * inverse_weights);
      if (loss == Loss::softmax)
        curvature = derivative + weights * get_class_indicator(targets, k, directions.rows);
      if (loss == Loss::squared_hinge) curvature = magnitude > 0.0 ? 2.0 * weights : splat(0.0);
      store(directions[k] + i, curvature * (load<Doubles>(directions[k] + i) - mean));
    }
  }
}

void normalize_scores(MatrixView<double> scores, bool return_log) {
  Matrix<double> lanes(scores.columns, kDoubles);  // transposed: one row of `scores` per SIMD lane
  for (size_t first = 0; first < scores.rows; first += kDoubles) {
    Doubles max_score = splat(-__builtin_inf()), total{};
    for (size_t k = 0; k < scores.columns; ++k) {
      Doubles column;
      for (size_t i = 0; i < kDoubles; ++i)
        column[i] = scores[std::min(first + i, scores.rows - 1)][k];
      store(lanes[k], column);
      max_score = max(max_score, column);
    }
    for (size_t k = 0; k < scores.columns; ++k) {
      const Doubles shifted = load<Doubles>(lanes[k]) - max_score,
                    exponential = exp_negative(shifted, -700);
      store(lanes[k], return_log ? shifted : exponential);
      total += exponential;
    }
    const Doubles shift = return_log ? log(total) : Doubles{},
                  scale = return_log ? splat(1.0) : 1.0 / total;
    for (size_t i = 0; i < std::min(kDoubles, scores.rows - first); ++i) {
      for (size_t k = 0; k < scores.columns; ++k)
        scores[first + i][k] = (lanes[k][i] - shift[i]) * scale[i];
    }
  }
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(normalize_scores)
NEARFIELD_EXPORT(compute_loss_derivatives)
NEARFIELD_EXPORT(multiply_loss_hessian)
}  // namespace nearfield::supervised
