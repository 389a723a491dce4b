// Wide dense rows under l2, stored only as byte codes.
//
// The codes give a lower bound on each distance. A float32 score converts the input row on demand,
// so the space takes a quarter of the memory of a float32 copy.
#pragma once

#include "neighbors/byte_codes.hpp"
#include "neighbors/dense_row_space.hpp"
#include "neighbors/points.hpp"

namespace nearfield::neighbors {

class ByteSpace final : public DenseRowSpace {
 public:
  ByteSpace(Context& context, const linalg::StandardizedRows& rows, std::span<const Index> order);

  // Point i is point order[i] of `source`.
  ByteSpace(Context& context, const ByteSpace& source, std::span<const Index> order);

  // Whether `points` are dense, under l2, and within the tile's depth.
  static bool is_supported(const Points& points);

  std::unique_ptr<Scanner> make_scanner(const Space& queries) const override;
  const ByteCodes* byte_codes() const override { return &codes_; }
  float get_length(size_t point) const override;

  // Writes byte_codes()->depth float32 values.
  void read(size_t point, float* values) const { rows().read(row(point), values); }
  void prefetch_values(size_t point) const { rows().prefetch_row(row(point)); }

  // Frees the codes but not their factors. The space can then no longer be scanned.
  void discard_codes() { codes_.codes = {}; }

 private:
  ByteCodes codes_;
};

// Implements Scanner::scan. `query_values` holds the float32 rows of `queries`, and `buffer` has
// space for one more.
extern const Kernel<void(const ByteSpace& space, CodePanels& queries,
                         MatrixView<const float> query_values, std::span<const Index> candidates,
                         float* buffer, TopKSelector& top_k)>
    scan_byte_codes;

// The float32 score of two results of ByteSpace::read(), with the same bits as in a scan.
extern const Kernel<float(const float* left, const float* right, size_t depth)>
    compute_squared_distance;

}  // namespace nearfield::neighbors
