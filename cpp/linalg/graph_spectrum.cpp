#include "linalg/graph_spectrum.hpp"

#include <cmath>

#include "linalg/products.hpp"
#include "linalg/subspace.hpp"

namespace nearfield::linalg {
namespace {

// A Chebyshev polynomial of the adjacency matrix (Zhou and Saad 2007). It is within [-1, 1] for
// eigenvalues in [-1, cutoff] and grows rapidly above, so it separates the leading eigenvectors as
// much as degree^2 power iterations would.
class ChebyshevFilter {
 public:
  ChebyshevFilter(Context& context, SparseView adjacency, const SpectrumOptions& options)
      : context_(context),
        adjacency_(adjacency),
        options_(options),
        previous_(adjacency.rows(), options_.columns, 0.0f),
        current_(adjacency.rows(), options_.columns),
        next_(adjacency.rows(), options_.columns) {}

  void apply(MatrixView<const float> in, MatrixView<float> out) {
    std::copy_n(in.data, current_.values.size(), current_[0]);
    advance_recurrence(1, 0, 0);
    const double cutoff = std::clamp(update_rayleigh_quotients(), -0.9, options_.max_cutoff);
    const auto scale = static_cast<float>(2 / (1 + cutoff)), shift = scale - 1;
    // At a higher degree, the first eigenvector would dominate the others beyond float32 precision.
    const double degree =
        std::min(options_.max_degree, std::acosh(1e4) / std::acosh(scale + shift));
    for (size_t i = 0; i < current_.values.size(); ++i) {
      current_.values[i] = scale * current_.values[i] + shift * previous_.values[i];
    }
    for (int step = 2; step <= degree; ++step) advance_recurrence(2 * scale, 2 * shift, -1);
    std::copy_n(current_[0], current_.values.size(), out.data);
  }

  bool has_converged() const {
    return options_.requested_count > 0 && trace_decrease_ < 0.02 * laplacian_trace_ + 1e-7;
  }

 private:
  // Computes next = a * adjacency * current + b * current + c * previous, and rotates the buffers.
  void advance_recurrence(float a, float b, float c) {
    parallel_for(
        context_, adjacency_.rows(), adjacency_.compute_row_grain(1 << 14), [&](Chunk chunk) {
          multiply_sparse(adjacency_, chunk.begin, current_,
                          next_.view().slice(chunk.begin, chunk.end));
          for (size_t i = chunk.begin * options_.columns; i < chunk.end * options_.columns; ++i) {
            next_.values[i] =
                a * next_.values[i] + b * current_.values[i] + c * previous_.values[i];
          }
        });
    std::swap(previous_, current_);
    std::swap(current_, next_);
  }

  // Updates the convergence statistics and returns the minimum Rayleigh quotient. It estimates the
  // smallest eigenvalue in the basis, below which the filter damps.
  double update_rayleigh_quotients() {
    std::vector<double> products(options_.columns), squares(options_.columns);
    for (size_t row = 0; row < adjacency_.rows(); ++row) {
      for (size_t j = 0; j < options_.columns; ++j) {
        products[j] += previous_[row][j] * current_[row][j];
        squares[j] += previous_[row][j] * previous_[row][j];
      }
    }
    double min_quotient = 1, laplacian_trace = 0;
    for (size_t j = 0; j < options_.columns; ++j) {
      if (squares[j] > 0) min_quotient = std::min(min_quotient, products[j] / squares[j]);
      if (squares[j] > 0 && j < options_.requested_count)
        laplacian_trace += 1 - products[j] / squares[j];
    }
    trace_decrease_ = std::exchange(laplacian_trace_, laplacian_trace) - laplacian_trace;
    return min_quotient;
  }

  Context& context_;
  SparseView adjacency_;
  SpectrumOptions options_;
  // The sum of 1 - eigenvalue over the requested columns, and its latest decrease.
  double laplacian_trace_ = 1e300, trace_decrease_ = 1e300;
  Matrix<float> previous_, current_, next_;
};

}  // namespace

Matrix<float> compute_graph_eigenvectors(Context& context, SparseView adjacency,
                                         const SpectrumOptions& options, Random random) {
  ChebyshevFilter filter(context, adjacency, options);
  const auto apply = [&](MatrixView<const float> in, MatrixView<float> out) {
    filter.apply(in, out);
  };
  return compute_leading_eigenvectors(context, apply, adjacency.rows(), options.columns,
                                      options.max_iterations, random,
                                      [&] { return filter.has_converged(); });
}

}  // namespace nearfield::linalg
