// Brute-force nearest centers in float32, for callers that assign the rows only a few times.
#pragma once

#include "base/array.hpp"
#include "base/dispatch.hpp"

namespace nearfield::cluster {

// `block` holds kLanes rows in column-major order, one per SIMD lane. Where center i is nearer to a
// row than its squared distance in `distances`, updates that and sets its label to first_label + i.
extern const Kernel<void(const float* block, MatrixView<const float> centers, Index first_label,
                         Index* labels, float* distances)>
    update_nearest_centers;

}  // namespace nearfield::cluster
