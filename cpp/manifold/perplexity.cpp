#include "manifold/perplexity.hpp"

namespace nearfield::manifold {

Array<float> compute_conditional_affinities(Context& context, SparseView distances,
                                            double perplexity) {
  Array<float> affinities(distances.entries());
  parallel_for(context, distances.rows(), distances.compute_row_grain(1 << 15), [&](Chunk chunk) {
    std::vector<float> scratch;
    for (size_t row = chunk.begin; row < chunk.end; ++row) {
      const size_t begin = distances.offsets[row], length = distances.length(row);
      if (length == 0) continue;
      scratch.resize(round_up(length, kLanes));
      calibrate_row({distances.values + begin, length}, perplexity, scratch.data(),
                    &affinities[begin]);
    }
  });
  return affinities;
}

}  // namespace nearfield::manifold
