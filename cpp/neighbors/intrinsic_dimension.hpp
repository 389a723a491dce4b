// Estimates how hard the points are to search.
#pragma once

#include "neighbors/points.hpp"

namespace nearfield::neighbors {

// The maximum likelihood estimate (Levina and Bickel 2004) on a fixed sample of 1,024 points, or 0
// if they are all duplicates. Requires an l2 metric and more than 16 points.
double estimate_intrinsic_dimension(Context& context, const Points& points);

}  // namespace nearfield::neighbors
