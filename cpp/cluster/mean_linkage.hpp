// Ward and centroid linkage, which need only each cluster's mean and size.
#pragma once

#include "base/parallel.hpp"
#include "cluster/merges.hpp"

namespace nearfield::cluster {

std::vector<Merge> compute_mean_linkage(Context& context, MatrixView<const double> rows,
                                        Linkage linkage);

}  // namespace nearfield::cluster
