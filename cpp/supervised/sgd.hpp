// Full-batch, mini-batch and stochastic gradient descent, and the perceptron, on one shared loop.
#pragma once

#include "base/random.hpp"
#include "supervised/objective.hpp"

namespace nearfield::supervised {

struct SvrgOptions {
  size_t batch_size;     // from 1 to the number of rows
  double learning_rate;  // 0 is adaptive; any rate is reduced if an epoch increases the objective
  std::uint64_t seed;
};

// Corrects each step with the full gradient at the start of its epoch (SVRG; Johnson and Zhang
// 2013), so every batch size converges to the exact optimum. The weights of `objective` must sum to
// 1, and it must store its derivatives.
optimize::Minimum run_svrg(LinearObjective& objective, Vector point,
                           const optimize::StoppingCriteria& stopping, const SvrgOptions& options);

struct PerceptronOptions {
  double learning_rate;
  size_t max_epochs;
  double tolerance;  // the minimum decrease of an output's mean loss that counts as progress
  size_t max_epochs_without_progress;  // an output stops after this many in a row
  bool shuffle;
  std::uint64_t seed;
};

// Applies Rosenblatt's rule to all one-versus-rest outputs in one pass. `rest_weights` is the
// weight of each row in the outputs for which it is a negative example.
optimize::Minimum train_perceptron(Context& context, const DesignMatrix& design,
                                   TrainingTargets training, const double* rest_weights,
                                   Vector point, const PerceptronOptions& options);

}  // namespace nearfield::supervised
