#include "neighbors/byte_space.hpp"

#include <cmath>

#include "neighbors/code_score.simd.hpp"
#include "neighbors/distance.simd.hpp"

namespace nearfield::neighbors {
NEARFIELD_KERNELS_BEGIN

// By the triangle inequality, a candidate can enter a list only if the distance between the decoded
// rows is at most the list's worst distance plus the errors of both codes.
void scan_byte_codes(const ByteSpace& space, CodePanels& queries,
                     MatrixView<const float> query_values, std::span<const Index> candidates,
                     float* buffer, TopKSelector& top_k) {
  const ByteCodes& codes = *space.byte_codes();
  const bool is_self_search = &codes == &queries.source;
  const unsigned active_lanes = (1u << queries.count) - 1;
  alignas(64) float radii[kLanes];
  size_t version = top_k.version() - 1;
  for (size_t begin = 0; begin < candidates.size(); begin += CodePanels::kMaxRowCount) {
    if (std::exchange(version, top_k.version()) != top_k.version()) {
      for (size_t lane = 0; lane < kLanes; ++lane)
        radii[lane] = std::sqrt(top_k.worst_score(lane)) * 1.001f + queries.errors[lane];
    }
    const auto strip =
        candidates.subspan(begin, std::min(CodePanels::kMaxRowCount, candidates.size() - begin));
    const MatrixView<const std::int32_t> products = queries.multiply(codes, strip);
    struct Match {
      Index point;
      unsigned lanes;
    } matches[CodePanels::kMaxRowCount];
    size_t match_count = 0;
    for (size_t row = 0; row < strip.size(); ++row) {
      const CodeFactors factors = codes.factors[strip[row]];
      unsigned lanes = 0;
      for (size_t lane = 0; lane < kLanes; lane += kWidth) {
        const Floats radius = load(radii + lane) + factors.error;
        lanes |= compare_at_most(compute_panel_scores(queries, lane, products[row], factors),
                                 radius * radius)
                 << lane;
      }
      matches[match_count] = {strip[row], lanes & active_lanes};
      match_count += (lanes & active_lanes) != 0;
    }
    for (size_t i = 0; i < match_count; ++i) {
      const Index point = matches[i].point;
      if (i + 1 < match_count) space.prefetch_values(matches[i + 1].point);
      space.read(point, buffer);
      for (unsigned lanes = matches[i].lanes; lanes != 0; lanes &= lanes - 1) {
        const size_t lane = std::countr_zero(lanes);
        if (is_self_search && point == queries.points[lane]) continue;
        const float score = compute_pair_score<Norm::l2>(query_values[lane], buffer, codes.depth);
        top_k.push(lane, make_key(score, point));
      }
    }
    // A merge tightens the radii, and costs about as much as a float32 score.
    if (match_count * 32 > top_k.k()) top_k.merge();
  }
}

float compute_squared_distance(const float* left, const float* right, size_t depth) {
  return compute_pair_score<Norm::l2>(left, right, depth);
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(scan_byte_codes)
NEARFIELD_EXPORT(compute_squared_distance)
}  // namespace nearfield::neighbors
