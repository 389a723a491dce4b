#include "neighbors/intrinsic_dimension.hpp"

#include <cmath>

#include "neighbors/exact.hpp"

namespace nearfield::neighbors {

double estimate_intrinsic_dimension(Context& context, const Points& points) {
  constexpr size_t kNeighborCount = 16;
  const auto space =
      points.make_space(context, draw_stratified_sample(points.size(), 1024, Random(0)));
  const NeighborLists lists =
      run_exact_search(context, *space, *space,
                       draw_stratified_sample(space->size(), 128, Random(0)), kNeighborCount);
  double log_ratio_sum = 0, ratio_count = 0;
  for (size_t query = 0; query < lists.query_count(); ++query) {
    const double max_score = get_key_score(lists.at(query, kNeighborCount - 1));
    for (size_t rank = 0; rank + 1 < kNeighborCount; ++rank) {
      const double score = get_key_score(lists.at(query, rank));
      if (score > 0) log_ratio_sum += std::log(max_score / score) / 2, ++ratio_count;
    }
  }
  return log_ratio_sum > 0 ? ratio_count / log_ratio_sum : 0;
}

}  // namespace nearfield::neighbors
