// Gaussian affinities p(j|i), with each row's bandwidth calibrated to a perplexity.
#pragma once

#include "base/dispatch.hpp"
#include "base/parallel.hpp"

namespace nearfield::manifold {

// Returns one affinity per entry of `distances`, which must be finite and non-negative. Each row
// sums to 1. A row with fewer than `perplexity` entries is uniform; a row with more than
// `perplexity` entries tied for nearest is uniform on those entries.
Array<float> compute_conditional_affinities(Context& context, SparseView distances,
                                            double perplexity);

// Computes the affinities of one row. `scratch` must have round_up(distances.size(), kLanes)
// floats.
extern const Kernel<void(std::span<const float> distances, double perplexity, float* scratch,
                         float* affinities)>
    calibrate_row;

}  // namespace nearfield::manifold
