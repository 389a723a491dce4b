#include "supervised/design_matrix.hpp"

#include "base/simd.hpp"

namespace nearfield::supervised {
NEARFIELD_KERNELS_BEGIN

void gather_sparse(const linalg::SparseInput& rows, size_t row, const double* model,
                   std::span<double> out) {
  double* __restrict const sums = out.data();
  for (Offset offset = rows.offsets[row]; offset < rows.offsets[row + 1]; ++offset) {
    const double value = rows.values[offset];
    const double* __restrict const coefficients = model + rows.indices[offset] * out.size();
    for (size_t k = 0; k < out.size(); ++k) sums[k] += value * coefficients[k];
  }
}

void scatter_sparse(const linalg::SparseInput& rows, size_t row, std::span<const double> factors,
                    double* model) {
  for (Offset offset = rows.offsets[row]; offset < rows.offsets[row + 1]; ++offset) {
    const double value = rows.values[offset];
    double* __restrict const coefficients = model + rows.indices[offset] * factors.size();
    for (size_t k = 0; k < factors.size(); ++k) coefficients[k] += value * factors[k];
  }
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(gather_sparse)
NEARFIELD_EXPORT(scatter_sparse)
}  // namespace nearfield::supervised
