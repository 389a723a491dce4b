// Gradient descent with momentum and a gain for each coordinate (Jacobs 1988).
#pragma once

#include "base/array.hpp"
#include "base/dispatch.hpp"

namespace nearfield::manifold {

struct StepParameters {
  float learning_rate;
  float momentum;
  float max_step;  // per coordinate, so that no learning rate causes divergence
};

// Corresponding ranges of the optimizer's arrays. Full vectors are loaded and stored at their ends.
struct CoordinateArrays {
  const float *position, *gradient;
  float *gain, *velocity, *next_position;
  size_t coordinate_count;
};

// Returns the squared norm of the gradient.
extern const Kernel<double(const CoordinateArrays& coordinates, StepParameters step)>
    apply_gradient_step;

// Positions are double-buffered, because other threads still read the current layout to compute
// their gradients.
class GradientDescent {
 public:
  explicit GradientDescent(MatrixView<const float> init)
      : row_count_(init.rows),
        position_(round_up(row_count_, kLanes), init.columns, 0.0f),
        next_position_(position_.rows, init.columns),
        gain_(position_.rows, init.columns, 1.0f),
        velocity_(position_.rows, init.columns, 0.0f) {
    std::copy_n(init.data, init.rows * init.columns, position_[0]);
  }

  MatrixView<const float> layout() const { return position_.view().slice(0, row_count_); }

  // Updates the rows from `begin`, a multiple of kLanes. Returns the squared norm of `gradient`.
  double update_rows(size_t begin, MatrixView<const float> gradient, StepParameters step) {
    return apply_gradient_step(
        CoordinateArrays{position_[begin], gradient.data, gain_[begin], velocity_[begin],
                         next_position_[begin], gradient.rows * gradient.columns},
        step);
  }

  // Call after all rows have been updated.
  void swap_buffers() { std::swap(position_, next_position_); }

  // Point order[i] becomes point i. Call between iterations.
  void permute_points(std::span<const Index> order) {
    for (Matrix<float>* state : {&position_, &gain_, &velocity_}) {
      std::copy_n((*state)[0], state->values.size(), next_position_[0]);
      for (size_t i = 0; i < row_count_; ++i) {
        std::copy_n(next_position_[order[i]], next_position_.columns, (*state)[i]);
      }
    }
  }

 private:
  size_t row_count_;
  Matrix<float> position_, next_position_, gain_, velocity_;
};

}  // namespace nearfield::manifold
