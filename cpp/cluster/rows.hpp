// The interface through which k-means reads dense or sparse rows.
#pragma once

#include <memory>

#include "base/parallel.hpp"
#include "neighbors/points.hpp"

namespace nearfield::cluster {

// Centers in the layout of the distance kernel: blocks of kLanes.
class CenterBlocks {
 public:
  virtual ~CenterBlocks() = default;

  virtual void set(size_t slot, const double* center) = 0;

  // out[i * kLanes + lane] = the squared distance from row row_indices[i] to center `lane` of
  // `block`.
  virtual void compute_distances(std::span<const Index> row_indices, size_t block,
                                 double* out) const = 0;
};

class Rows {
 public:
  virtual ~Rows() = default;

  size_t row_count = 0, column_count = 0;
  size_t values_per_row = 0;  // the approximate mean number of stored values

  virtual std::unique_ptr<CenterBlocks> make_center_blocks(size_t center_count) const = 0;
  virtual void add_scaled_row(size_t row, double weight, double* sum) const = 0;
};

// `input` must outlive the result. Its squared values must not overflow its element type.
std::unique_ptr<Rows> make_rows(const linalg::Input& input);

// Returns the squared distance from each row in `row_indices` to each center.
Matrix<double> compute_squared_distances(Context& context, const Rows& rows,
                                         std::span<const Index> row_indices,
                                         MatrixView<const double> centers);

}  // namespace nearfield::cluster
