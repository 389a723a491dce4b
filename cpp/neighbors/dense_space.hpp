// Dense rows as float32 values and 16-bit codes, scanned with the distance tile.
#pragma once

#include "neighbors/dense_row_space.hpp"
#include "neighbors/tile.hpp"

namespace nearfield::neighbors {

class DenseSpace final : public DenseRowSpace {
 public:
  // `rows` must outlive this object. Query rows use the quantization scale of the `fitted` space.
  DenseSpace(Context& context, const linalg::StandardizedRows& rows, Norm norm,
             std::span<const Index> order, const Space* fitted = nullptr);

  static ScanCosts estimate_costs(const linalg::StandardizedRows& rows, Norm norm);

  std::unique_ptr<Scanner> make_scanner(const Space& queries) const override;
  float get_length(size_t point) const override { return points_.lengths[point]; }

  const KdTree* kd_tree() const override { return kd_tree_ ? &*kd_tree_ : nullptr; }
  const QuantizedPoints* quantized_points() const override { return &points_; }

 private:
  QuantizedPoints points_;
  std::optional<KdTree> kd_tree_;
};

}  // namespace nearfield::neighbors
