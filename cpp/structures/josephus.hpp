// The Josephus problem: of n people in a circle, numbered from 1, every m-th is eliminated. All
// functions require m >= 1.
#pragma once

#include "base/parallel.hpp"

namespace nearfield::structures {

// Returns the last person eliminated, in O(min(n, m log n)) time. Requires n >= 1.
std::uint64_t find_josephus_survivor(Context& context, std::uint64_t n, std::uint64_t m);

// Returns the elimination order by simulation on a circular list, in O(n min(n, m)) time.
Array<Index> simulate_josephus_order(Context& context, size_t n, std::uint64_t m);

// Returns the elimination order by selection from an order-statistic tree, in O(n log n) time.
Array<Index> select_josephus_order(Context& context, size_t n, std::uint64_t m);

}  // namespace nearfield::structures
