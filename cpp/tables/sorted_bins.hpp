// Optimal bins of sorted values: exact one-dimensional k-means.
//
// The minimum error is convex in the bin count, so the optimal k bins are also optimal among all
// counts under some penalty per bin (Aggarwal, Schieber and Tokuyama 1994; Grønlund et al. 2017).
// One pass of dynamic programming solves the penalized problem for any k. A coarsened copy of the
// data estimates the penalty accurately enough that one pass usually suffices. With few bins, it
// also excludes most cuts from that pass.
#pragma once

#include <vector>

#include "base/dispatch.hpp"
#include "base/parallel.hpp"

namespace nearfield::tables {

// Returns the start index of each bin, followed by the value count. Requires at least `bin_count`
// ascending values in [-1, 1], and a weight in (0, 1] for each.
// This is a dispatched kernel because std::fma is a library call at the baseline level.
extern const Kernel<std::vector<Index>(Context& context, std::span<const double> values,
                                       std::span<const double> weights, size_t bin_count)>
    compute_sorted_bins;

}  // namespace nearfield::tables
