// Lower bounds on the distances from rows to centers, from byte codes. With many wide centers, they
// spare most blocks the exact distance kernel.
#pragma once

#include "cluster/rows.hpp"
#include "neighbors/byte_codes.hpp"

namespace nearfield::cluster {

class CenterScreen {
 public:
  static bool is_worthwhile(const Rows& rows, size_t center_count);

  // `centers` only select the origin and the unit of the codes.
  CenterScreen(Context& context, const Rows& rows, MatrixView<const double> centers);
  CenterScreen(const CenterScreen&) = delete;

  // Sets the centers of `block`, of which there are at most kLanes. Calls for different blocks may
  // run concurrently.
  void set_block(size_t block, MatrixView<const double> centers, std::span<const Index> indices);

  // As CenterBlocks::compute_distances(), but writes lower bounds.
  void bound_distances(std::span<const Index> row_indices, size_t block, double* out) const;

 private:
  void encode(const double* values, std::span<float> buffer, neighbors::ByteCodes& codes,
              size_t index) const;

  std::vector<double> origin_;
  double unit_ = 0;
  neighbors::ByteCodes row_codes_, center_codes_;
  std::vector<neighbors::CodePanels> blocks_;
};

// out[i * kLanes + lane] = a lower bound on the squared distance from row row_indices[i] of `codes`
// to column `lane` of `block`, times squared_unit.
extern const Kernel<void(const neighbors::ByteCodes& codes, std::span<const Index> row_indices,
                         const neighbors::CodePanels& block, double squared_unit, double* out)>
    bound_code_distances;

}  // namespace nearfield::cluster
