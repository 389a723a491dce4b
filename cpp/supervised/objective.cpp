#include "supervised/objective.hpp"

#include "base/accumulate.hpp"
#include "optimize/vectors.hpp"

namespace nearfield::supervised {
namespace {

// The targets and weights of one batch, contiguous and zero-padded for the loss kernels.
struct PaddedTargets {
  PaddedTargets(const TrainingTargets& training, std::span<const Index> rows)
      : row_count(round_up(rows.size(), linalg::kPadding)) {
    for (size_t i = 0; i < row_count; ++i) {
      targets[i] = i < rows.size() ? training.targets[rows[i]] : 0;
      weights[i] = i < rows.size() ? training.weights[rows[i]] : 0;
    }
  }
  size_t row_count;
  double targets[RowBatch::kDefaultCapacity], weights[RowBatch::kDefaultCapacity];
};

}  // namespace

PenalizedDesign::PenalizedDesign(Context& context, const DesignMatrix& design,
                                 ConstVector penalties, MatrixView<const double> preconditioner)
    : context(context),
      design(design),
      penalties(penalties),
      preconditioner_(preconditioner.rows, design.size() / design.output_count(), 0.0) {
  for (size_t j = 0; j < preconditioner.rows; ++j)
    std::copy_n(preconditioner[j], preconditioner.columns, preconditioner_[j]);
}

double PenalizedDesign::accumulate_gradient(std::span<const Index> rows, ConstVector point,
                                            Vector out,
                                            const std::function<double(RowBatch&)>& process_batch) {
  std::vector<double> losses(kMaxPartialSums);
  // A sparse entry costs as much as several dense entries.
  const size_t cost_per_entry = design.output_count() + (design.is_sparse() ? 8 : 0);
  const size_t cost = design.entry_count() * cost_per_entry / design.row_count() * rows.size();
  parallel_accumulate(context, rows.size(), cost, out, [&](Chunk chunk, double* sums) {
    RowBatch batch(design);
    double loss = 0;
    for (size_t first = chunk.begin, batch_count = 0; first < chunk.end;
         first += RowBatch::kDefaultCapacity) {
      batch.load(rows.subspan(first, std::min(RowBatch::kDefaultCapacity, chunk.end - first)));
      loss += process_batch(batch);
      batch.add_to(sums);
      if (++batch_count % 16 == 0) context.checkpoint(chunk.worker);
    }
    losses[chunk.index] = loss;
  });
  double total = parallel_sum(context, design.column_count(),
                              compute_grain(8 * design.output_count()), [&](Chunk chunk) {
                                double penalty = 0;
                                for (size_t j = chunk.begin; j < chunk.end; ++j) {
                                  for (size_t k = 0; k < design.output_count(); ++k) {
                                    const size_t index = design.get_index(k, j);
                                    out[index] += penalties[j] * point[index];
                                    penalty += penalties[j] * point[index] * point[index];
                                  }
                                }
                                return penalty / 2;
                              });
  for (const double loss : losses) total += loss;
  return total;
}

void PenalizedDesign::precondition(Vector vector) const {
  if (preconditioner_.rows == 0) return;
  const Array<double> input = make_copy<double>(vector);
  linalg::compute_row_products(preconditioner_,
                               {input.data(), design.output_count(), preconditioner_.columns},
                               {vector.data(), design.output_count(), preconditioner_.columns});
}

LinearObjective::LinearObjective(PenalizedDesign& problem, Loss loss, TrainingTargets training,
                                 bool store_derivatives)
    : problem(problem),
      loss_(loss),
      training_(training),
      derivatives_(store_derivatives ? problem.design.row_count() : 0,
                   problem.design.output_count()) {
  for (size_t row = 0; row < problem.design.row_count(); ++row) {
    if (training.weights[row] > 0) row_indices_.push_back(Index(row));
  }
}

double LinearObjective::differentiate_loss(RowBatch& batch) const {
  double total = 0;
  for (size_t first = 0; first < batch.row_indices().size(); first += RowBatch::kDefaultCapacity) {
    const size_t row_count =
        std::min(RowBatch::kDefaultCapacity, batch.row_indices().size() - first);
    const PaddedTargets padded(training_, batch.row_indices().subspan(first, row_count));
    const MatrixView<double> scores{batch.values[0] + first, batch.values.rows,
                                    batch.values.columns};
    total +=
        compute_loss_derivatives(loss_, scores, padded.row_count, padded.targets, padded.weights);
  }
  return total;
}

double LinearObjective::evaluate(ConstVector point, Vector gradient) {
  hessian_rows_.clear();
  return problem.accumulate_gradient(row_indices_, point, gradient, [&](RowBatch& batch) {
    batch.compute_scores(point.data());
    const double loss = differentiate_loss(batch);
    for (size_t i = 0; derivatives_.rows > 0 && i < batch.row_indices().size(); ++i) {
      for (size_t k = 0; k < derivatives_.columns; ++k)
        derivatives_[batch.row_indices()[i]][k] = batch.values[k][i];
    }
    return loss;
  });
}

void LinearObjective::multiply_hessian(ConstVector direction, Vector out) {
  if (hessian_rows_.empty()) {  // the squared hinge has no curvature outside the margin
    std::ranges::copy_if(row_indices_, std::back_inserter(hessian_rows_), [&](Index row) {
      return loss_ != Loss::squared_hinge ||
             std::any_of(derivatives_[row], derivatives_[row + 1],
                         [](double derivative) { return derivative != 0; });
    });
  }
  problem.accumulate_gradient(hessian_rows_, direction, out, [&](RowBatch& batch) {
    const PaddedTargets padded(training_, batch.row_indices());
    std::vector<double> derivatives(derivatives_.columns * RowBatch::kDefaultCapacity);
    for (size_t i = 0; i < batch.row_indices().size(); ++i) {
      for (size_t k = 0; k < derivatives_.columns; ++k) {
        derivatives[k * RowBatch::kDefaultCapacity + i] = derivatives_[batch.row_indices()[i]][k];
      }
    }
    batch.compute_scores(direction.data());
    multiply_loss_hessian(loss_, batch.values,
                          {derivatives.data(), derivatives_.columns, RowBatch::kDefaultCapacity},
                          padded.row_count, padded.targets, padded.weights);
    return 0.0;
  });
}

}  // namespace nearfield::supervised
