#include "supervised/svm.hpp"

#include <cmath>
#include <stdexcept>

#include "base/random.hpp"
#include "supervised/smo.hpp"

namespace nearfield::supervised {
namespace {

// A binary SVM, trained by chunking. Each round runs SMO on the free support vectors and the
// largest KKT violators, and then updates all gradients. Both kernel computations use dense tiles,
// which is faster than caching single kernel rows, each of which streams all the data from memory.
class BinarySvm {
 public:
  BinarySvm(Context& context, RowSubset rows, size_t positive_count, const double* costs)
      : context_(context), rows_(rows), duals_(rows.row_indices.size()) {
    for (size_t i = 0; i < rows.row_indices.size(); ++i) {
      const double cost = costs[rows.row_indices[i]];
      gradients_.push_back(i < positive_count ? 1 : -1);
      lower_.push_back(i < positive_count ? 0 : -cost);
      upper_.push_back(i < positive_count ? cost : 0);
    }
  }

  // Returns whether training converged.
  bool train(const SvmOptions& options) {
    for (size_t round = 0;; ++round) {
      const auto [max_gradient, min_gradient] = find_gradient_extremes();
      if (max_gradient - min_gradient <= options.tolerance) return true;
      const std::vector<Index> working_set =
          select_working_set(options.max_working_set_size, round);
      // Solve the subproblem approximately while the working set is still changing.
      const double relaxed_tolerance =
          working_set.size() == duals_.size() ? 0 : (max_gradient - min_gradient) / 20;
      const size_t previous_step_count = step_count;
      optimize_working_set(working_set, std::max(0.9 * options.tolerance, relaxed_tolerance),
                           options.max_steps);
      if (step_count == previous_step_count) return false;
    }
  }

  double get_dual(size_t i) const { return duals_[i]; }

  double compute_intercept() const {
    double total = 0, free_count = 0;
    for (size_t i = 0; i < duals_.size(); ++i) {
      if (is_free(i)) total += gradients_[i], ++free_count;
    }
    const auto [max_gradient, min_gradient] = find_gradient_extremes();
    return free_count > 0 ? total / free_count : (max_gradient + min_gradient) / 2;
  }

  size_t step_count = 0;

 private:
  bool can_increase(size_t i) const { return duals_[i] < upper_[i]; }
  bool can_decrease(size_t i) const { return duals_[i] > lower_[i]; }
  bool is_free(size_t i) const { return can_increase(i) && can_decrease(i); }

  // Returns the maximum gradient of the duals that can increase, and the minimum gradient of those
  // that can decrease.
  std::pair<double, double> find_gradient_extremes() const {
    double max_gradient = -INFINITY, min_gradient = INFINITY;
    for (size_t i = 0; i < duals_.size(); ++i) {
      require_finite(gradients_[i]);
      if (can_increase(i)) max_gradient = std::max(max_gradient, gradients_[i]);
      if (can_decrease(i)) min_gradient = std::min(min_gradient, gradients_[i]);
    }
    return {max_gradient, min_gradient};
  }

  static void require_finite(double value) {
    if (std::abs(value) < 1e150) return;
    throw std::invalid_argument(
        "the kernel overflows: a kernel value or gradient is NaN or has magnitude at least 1e150; "
        "scale X, or decrease gamma, degree or C");
  }

  std::vector<Index> select_working_set(size_t max_size, size_t round) const {
    const size_t row_count = duals_.size();
    std::vector<Index> working_set;
    for (size_t i = 0; i < row_count; ++i) {
      if (is_free(i) || row_count <= std::min<size_t>(max_size, 512))
        working_set.push_back(Index(i));
    }
    if (working_set.size() == row_count && row_count <= max_size) return working_set;
    const size_t new_row_count =
        std::min(max_size / 2, std::max<size_t>({256, working_set.size() / 2, row_count / 64}));
    if (working_set.size() + new_row_count > max_size) {
      Random random(round);
      shuffle<Index>(working_set, random);
      working_set.resize(max_size - new_row_count);
    }
    std::vector<bool> is_selected(row_count);
    for (const Index i : working_set) is_selected[i] = true;
    struct Candidate {
      double gradient;
      std::uint32_t tie_breaker;  // initial gradients are tied, and adjacent rows are often similar
      Index row;
    };
    for (const double sign : {1.0, -1.0}) {
      std::vector<Candidate> candidates;
      for (size_t i = 0; i < row_count; ++i) {
        if (is_selected[i] || !(sign > 0 ? can_increase(i) : can_decrease(i))) continue;
        candidates.push_back({sign * gradients_[i], std::uint32_t(i * 2654435761), Index(i)});
      }
      const auto end = candidates.begin() + std::min(candidates.size(), new_row_count / 2);
      std::nth_element(candidates.begin(), end, candidates.end(),
                       [](const Candidate& a, const Candidate& b) {
                         return a.gradient > b.gradient ||
                                (a.gradient == b.gradient && a.tie_breaker < b.tie_breaker);
                       });
      for (auto candidate = candidates.begin(); candidate != end; ++candidate)
        is_selected[candidate->row] = true;
    }
    working_set.clear();
    for (size_t i = 0; i < row_count; ++i) {
      if (is_selected[i]) working_set.push_back(Index(i));
    }
    return working_set;
  }

  void optimize_working_set(std::span<const Index> working_set, double tolerance,
                            size_t max_steps) {
    const size_t row_count = working_set.size(), padded_size = round_up(row_count, kLanes);
    if (kernel_buffer_.size() < row_count * padded_size)
      kernel_buffer_ = Array<double>(row_count * padded_size * 5 / 4);
    const MatrixView<double> kernel{kernel_buffer_.data(), row_count, padded_size};
    std::vector<Index> rows;
    for (const Index i : working_set) rows.push_back(rows_.row_indices[i]);
    compute_kernel_matrix(context_, {rows_.source, rows}, {rows_.source, rows}, kernel);
    std::vector<double> diagonal(padded_size), lower(padded_size), upper(padded_size),
        duals(padded_size), gradients(padded_size);
    for (size_t j = 0; j < row_count; ++j) {
      const Index i = working_set[j];
      std::fill(kernel[j] + row_count, kernel[j] + padded_size, 0.0);
      require_finite(diagonal[j] = kernel[j][j]);
      lower[j] = lower_[i], upper[j] = upper_[i], duals[j] = duals_[i],
      gradients[j] = gradients_[i];
    }
    const SmoProblem problem{kernel,       diagonal.data(), lower.data(),
                             upper.data(), duals.data(),    gradients.data()};
    for (size_t requested = 0, completed = 0; completed == requested && step_count < max_steps;
         step_count += completed) {
      context_.progress.poll();
      completed =
          run_smo(problem, tolerance, requested = std::min<size_t>(2048, max_steps - step_count));
    }

    std::vector<Index> changed_rows;
    std::vector<double> dual_changes;
    std::vector<bool> is_up_to_date(duals_.size());
    for (size_t j = 0; j < row_count; ++j) {
      const Index i = working_set[j];
      if (duals[j] != duals_[i])
        changed_rows.push_back(rows[j]), dual_changes.push_back(duals[j] - duals_[i]);
      duals_[i] = duals[j], gradients_[i] = gradients[j], is_up_to_date[i] = true;
    }
    rows.clear();
    for (size_t i = 0; i < duals_.size(); ++i) {
      if (!is_up_to_date[i]) rows.push_back(rows_.row_indices[i]);
    }
    if (changed_rows.empty() || rows.empty()) return;
    const Matrix<double> sums =
        multiply_kernel_matrix(context_, {rows_.source, rows}, {rows_.source, changed_rows},
                               {dual_changes.data(), 1, dual_changes.size()});
    for (size_t i = 0, sum_index = 0; i < duals_.size(); ++i) {
      if (!is_up_to_date[i]) gradients_[i] -= sums.values[sum_index++];
    }
  }

  Context& context_;
  RowSubset rows_;
  std::vector<double> duals_, gradients_, lower_, upper_;
  Array<double> kernel_buffer_;
};

}  // namespace

PairwiseSvms train_svms(Context& context, const KernelRows& rows, const Index* labels,
                        size_t class_count, const double* costs, const SvmOptions& options) {
  std::vector<std::vector<Index>> class_rows(class_count);
  for (size_t row = 0; row < rows.shape.rows; ++row) {
    if (costs[row] > 0) class_rows[labels[row]].push_back(Index(row));
  }
  std::vector<std::pair<size_t, size_t>> pairs;
  for (size_t a = 0; a < class_count; ++a) {
    for (size_t b = a + 1; b < class_count; ++b) pairs.emplace_back(a, b);
  }
  PairwiseSvms result{Matrix<double>(class_count - 1, rows.shape.rows, 0.0),
                      Array<double>(pairs.size()), Array<Offset>(pairs.size()),
                      Array<bool>(pairs.size())};
  const auto train_pair = [&](Context& pair_context, size_t pair) {
    const auto [a, b] = pairs[pair];
    std::vector<Index> row_indices = class_rows[a];
    row_indices.insert(row_indices.end(), class_rows[b].begin(), class_rows[b].end());
    BinarySvm svm(pair_context, {rows, row_indices}, class_rows[a].size(), costs);
    result.converged[pair] = svm.train(options);
    result.step_counts[pair] = Offset(svm.step_count);
    // A class with zero total weight loses to every class with positive weight.
    result.intercepts[pair] = class_rows[a].empty()   ? -1
                              : class_rows[b].empty() ? 1
                                                      : svm.compute_intercept();
    for (size_t i = 0; i < row_indices.size(); ++i) {
      result.duals[i < class_rows[a].size() ? b - 1 : a][row_indices[i]] = svm.get_dual(i);
    }
  };
  // Parallelize over pairs if there are at least 3 per thread, and otherwise over kernel tiles.
  if (pairs.size() < 3 * context.threads()) {
    for (size_t pair = 0; pair < pairs.size(); ++pair) {
      context.progress.report("fitting", double(pair) / double(pairs.size()));
      train_pair(context, pair);
    }
  } else {
    parallel_for(context, pairs.size(), 1, [&](Chunk chunk) {
      if (chunk.worker == 0)
        context.progress.report("fitting", double(chunk.index) / double(pairs.size()));
      Context worker_context = make_nested_context(context, chunk);
      train_pair(worker_context, chunk.index);
    });
  }
  context.progress.report("fitting", 1);
  return result;
}

Matrix<double> compute_pair_decisions(Context& context, const KernelRows& rows,
                                      const KernelRows& support,
                                      std::span<const Index> support_counts,
                                      MatrixView<const double> duals,
                                      std::span<const double> intercepts) {
  const size_t class_count = support_counts.size();
  const Array<Index> all_rows = make_identity_permutation(rows.shape.rows),
                     support_indices = make_identity_permutation(duals.columns);
  Matrix<double> decisions(all_rows.size(), intercepts.size());
  for (const Index row : all_rows) std::ranges::copy(intercepts, decisions[row]);
  for (size_t class_index = 0, first = 0; class_index < class_count;
       first += support_counts[class_index++]) {
    if (support_counts[class_index] == 0) continue;
    Matrix<double> class_duals(class_count - 1, support_counts[class_index]);
    std::vector<size_t> pairs;
    for (size_t k = 0; k < class_duals.rows; ++k) {
      std::copy_n(duals[k] + first, class_duals.columns, class_duals[k]);
      const size_t a = std::min(class_index, k), b = k < class_index ? class_index : k + 1;
      pairs.push_back(a * (2 * class_count - a - 1) / 2 + b - a - 1);
    }
    const Matrix<double> sums = multiply_kernel_matrix(
        context, {rows, all_rows}, {support, {&support_indices[first], class_duals.columns}},
        class_duals);
    for (const Index row : all_rows) {
      for (size_t k = 0; k < class_duals.rows; ++k) decisions[row][pairs[k]] += sums[row][k];
    }
  }
  return decisions;
}

}  // namespace nearfield::supervised
