// Loss functions of linear models, and their derivatives with respect to the scores.
#pragma once

#include "base/array.hpp"
#include "base/dispatch.hpp"

namespace nearfield::supervised {

// `squared` is half the squared error, and its targets are real values. For the other losses,
// targets are class indices. With one output, the classes are 0 and 1, and a positive score
// predicts 1.
enum class Loss { squared, logistic, softmax, squared_hinge };

// Replaces scores[output][i] with the derivative of the weighted loss of row i, and returns the
// total loss. `row_count` must be a multiple of 8, and padding rows must have weight 0.
extern const Kernel<double(Loss loss, MatrixView<double> scores, size_t row_count,
                           const double* targets, const double* weights)>
    compute_loss_derivatives;

// Multiplies `directions`, in score space, by the Hessian of the loss in place. `derivatives` is
// the output of compute_loss_derivatives.
extern const Kernel<void(Loss loss, MatrixView<double> directions,
                         MatrixView<const double> derivatives, size_t row_count,
                         const double* targets, const double* weights)>
    multiply_loss_hessian;

// Replaces each row of `scores` with its softmax, or its log-softmax if `return_log`. Each row must
// contain a finite score.
extern const Kernel<void(MatrixView<double> scores, bool return_log)> normalize_scores;

}  // namespace nearfield::supervised
