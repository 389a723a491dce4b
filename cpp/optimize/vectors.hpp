// Parallel, bitwise reproducible arithmetic on the long vectors of an optimizer.
#pragma once

#include "base/dispatch.hpp"
#include "base/parallel.hpp"

namespace nearfield::optimize {

inline constexpr size_t kVectorGrain = 1 << 13;

// Calls body(i) for each i in [0, size).
template <class Body>
void for_each_index(Context& context, size_t size, const Body& body) {
  parallel_for(context, size, kVectorGrain, [&](Chunk chunk) {
    for (size_t i = chunk.begin; i < chunk.end; ++i) body(i);
  });
}

// Returns the sum of term(i) over [0, size). term(i) may also write element i of a vector.
template <class Term>
double sum_terms(Context& context, size_t size, const Term& term) {
  return parallel_sum(context, size, kVectorGrain, [&](Chunk chunk) {
    double sums[4] = {};
    size_t i = chunk.begin;
    for (; i + 4 <= chunk.end; i += 4) {
      for (size_t lane = 0; lane < 4; ++lane) sums[lane] += term(i + lane);
    }
    for (; i < chunk.end; ++i) sums[0] += term(i);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  });
}

inline double dot(Context& context, std::span<const double> a, std::span<const double> b) {
  return sum_terms(context, a.size(), [&](size_t i) { return a[i] * b[i]; });
}

// Computes vector += factor * addend, and returns the dot product of the result with `next`.
extern const Kernel<double(std::span<double> vector, double factor, const float* addend,
                           const float* next)>
    add_and_dot;

}  // namespace nearfield::optimize
