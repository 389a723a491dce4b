// The negative-sampling steps of one round of LargeVis.
#pragma once

#include "base/dispatch.hpp"
#include "manifold/samples.hpp"

namespace nearfield::manifold {

struct RoundParameters {
  MatrixView<const float> layout;  // read-only during the round
  size_t dimensions;
  const EdgeSamples& edges;
  const NegativeSamples& negatives;
  size_t first_step, step_count;
  size_t negatives_per_step;
  float gamma, learning_rate;
  std::uint64_t seed;
};

// Writes the updated positions of the vertices [begin, end) to `next_layout`, for the axes in use
// only. `begin` must be a multiple of kLanes.
extern const Kernel<void(const RoundParameters& round, size_t begin, size_t end,
                         MatrixView<float> next_layout)>
    run_largevis_steps;

}  // namespace nearfield::manifold
