// The two data passes of EM for a Gaussian mixture. LAPACK factorizes the covariances in between.
#pragma once

#include "base/dispatch.hpp"
#include "base/parallel.hpp"
#include "linalg/row_blocks.hpp"

namespace nearfield::cluster {

struct Gaussians {
  MatrixView<const double> means;
  // Per component, the upper triangular U with precision U U', as a full matrix or its diagonal.
  MatrixView<const double> factors;
  const double* log_scales;  // log(weight * density at the mean)

  bool is_diagonal() const { return factors.columns == means.columns; }
};

struct Posterior {
  Array<double> log_densities;
  Matrix<double> responsibilities;  // one row per component; values below 1e-13 are 0
};
Posterior compute_posterior(Context& context, linalg::DenseInput rows, const Gaussians& gaussians);

// Weighted sums per component, centered on `means`. They are additive across blocks of data.
struct Moments {
  Array<double> weights;
  Matrix<double> first, second;  // `second` holds full matrices or their diagonals
};
Moments compute_moments(Context& context, linalg::DenseInput rows, MatrixView<const double> weights,
                        MatrixView<const double> means, bool is_diagonal);

// out[row] = |U'(row - mean)|², for rows stored in transposed blocks of kLanes.
template <class T>
struct MahalanobisJob {
  const T* blocks;
  size_t block_count, column_count;
  const T *mean, *factor;  // a full factor is packed in strips of columns, down to the diagonal
  bool is_diagonal;
  T* residuals;  // scratch buffer for one block
  double* out;
};
inline constexpr size_t kStripWidth = 12;
extern const Kernel<void(const std::variant<MahalanobisJob<float>, MahalanobisJob<double>>& job)>
    compute_mahalanobis;

}  // namespace nearfield::cluster
