#include "cluster/center_screen.hpp"

#include "neighbors/code_score.simd.hpp"

namespace nearfield::cluster {
NEARFIELD_KERNELS_BEGIN

void bound_code_distances(const neighbors::ByteCodes& codes, std::span<const Index> row_indices,
                          const neighbors::CodePanels& block, double squared_unit, double* out) {
  constexpr size_t kStripSize = neighbors::CodePanels::kMaxRowCount;
  alignas(64) std::int32_t buffer[kStripSize * kLanes];
  for (size_t begin = 0; begin < row_indices.size(); begin += kStripSize) {
    const auto strip = row_indices.subspan(begin, std::min(kStripSize, row_indices.size() - begin));
    const MatrixView<const std::int32_t> products = block.multiply(codes, strip, buffer);
    for (size_t i = 0; i < strip.size(); ++i, out += kLanes) {
      const neighbors::CodeFactors row = codes.factors[strip[i]];
      alignas(64) float bounds[kLanes];
      for (size_t lane = 0; lane < kLanes; lane += kWidth)
        store(bounds + lane,
              neighbors::NEARFIELD_LEVEL::compute_panel_scores(block, lane, products[i], row));
      const float* const errors = block.errors.data();
#pragma GCC unroll 1
      for (size_t lane = 0; lane < kLanes; ++lane)
        bounds[lane] = __builtin_sqrtf(bounds[lane]) - (errors[lane] + row.error);
      for (size_t lane = 0; lane < kLanes; lane += kDoubles) {
        const Doubles distances = max(load_widened(bounds + lane), Doubles{});
        store(out + lane, distances * distances * squared_unit);
      }
    }
  }
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(bound_code_distances)
}  // namespace nearfield::cluster
