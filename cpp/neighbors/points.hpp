// The input rows under a metric, with one interface for dense and sparse storage.
#pragma once

#include "decomposition/principal_axes.hpp"
#include "linalg/row_blocks.hpp"
#include "neighbors/metric.hpp"
#include "neighbors/space.hpp"

namespace nearfield::neighbors {

using Input = std::variant<linalg::StoredRows, linalg::SparseInput>;

class Points {
 public:
  explicit Points(Metric metric) : metric_(metric) {}
  virtual ~Points() = default;

  Metric metric() const { return metric_; }
  size_t size() const { return scaling().rows(); }
  virtual const linalg::RowScaling& scaling() const = 0;
  virtual ScanCosts costs() const = 0;
  virtual const linalg::StandardizedRows* dense_rows() const = 0;  // null for sparse input

  // Wraps query rows of the same format and column count. Their spaces can be scanned against the
  // spaces of this object.
  virtual std::unique_ptr<Points> make_query_points(Context& context, const Input& input) const = 0;

  // Point i of the space is row order[i]. This object must outlive the space. For rows from
  // make_query_points(), `fitted` is the space that they will be scanned against.
  virtual std::unique_ptr<Space> make_space(Context& context, std::span<const Index> order,
                                            const Space* fitted = nullptr) const = 0;

  virtual Matrix<float> compute_principal_scores(Context& context,
                                                 const decomposition::AxesOptions& options,
                                                 Random random) const = 0;

  // Projects the rows to at most kSketchColumns dimensions. Trees built on the sketch are as good
  // as trees built on the full rows, and much faster to build.
  virtual Matrix<float> compute_sketch(Context& context, Random random) const = 0;

 private:
  Metric metric_;
};

// The input must outlive the result.
std::unique_ptr<Points> make_points(Context& context, const Input& input, Metric metric);

}  // namespace nearfield::neighbors
