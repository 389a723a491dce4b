// The objective of a linear model: the sum of the row losses plus an L2 penalty.
#pragma once

#include "optimize/minimize.hpp"
#include "supervised/design_matrix.hpp"
#include "supervised/losses.hpp"

namespace nearfield::supervised {

using optimize::ConstVector;
using optimize::Vector;

struct TrainingTargets {
  const double* targets;
  const double* weights;
};

// A design matrix with its L2 penalty and preconditioner, common to all linear objectives.
class PenalizedDesign {
 public:
  // The penalty of column j is penalties[j] / 2 times the sum of its squared coefficients.
  // `preconditioner` is an approximate inverse Hessian over the columns of a dense design, or is
  // empty.
  PenalizedDesign(Context& context, const DesignMatrix& design, ConstVector penalties,
                  MatrixView<const double> preconditioner);

  // Sets `out` to the sum of row * factor over `rows`, plus the gradient of the penalty at `point`.
  // process_batch(batch) must write the factors to batch.values and return the loss of the batch.
  // Returns the total loss plus the penalty.
  double accumulate_gradient(std::span<const Index> rows, ConstVector point, Vector out,
                             const std::function<double(RowBatch&)>& process_batch);

  void precondition(Vector vector) const;

  Context& context;
  const DesignMatrix& design;
  const ConstVector penalties;

 private:
  Matrix<double> preconditioner_;
};

class LinearObjective final : public optimize::TwiceDifferentiableObjective {
 public:
  // `store_derivatives` stores the loss derivative of each row and output, which Newton's method
  // and SVRG require.
  LinearObjective(PenalizedDesign& problem, Loss loss, TrainingTargets training,
                  bool store_derivatives);

  double evaluate(ConstVector point, Vector gradient) override;
  void precondition(Vector vector) override { problem.precondition(vector); }
  void multiply_hessian(ConstVector direction, Vector out) override;

  // Replaces the scores in `batch` with the loss derivatives, and returns the loss of the batch.
  double differentiate_loss(RowBatch& batch) const;

  // Returns the loss derivatives of `row` at the most recently evaluated point.
  const double* get_derivatives(Index row) const { return derivatives_[row]; }

  std::span<const Index> row_indices() const { return row_indices_; }  // rows with weight > 0

  PenalizedDesign& problem;

 private:
  Loss loss_;
  TrainingTargets training_;
  std::vector<Index> row_indices_, hessian_rows_;
  Matrix<double> derivatives_;
};

}  // namespace nearfield::supervised
