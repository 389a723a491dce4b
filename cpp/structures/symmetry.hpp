// A symmetry test for graphs that needs neither a transposition nor sorted rows.
#pragma once

#include <bit>

#include "base/parallel.hpp"
#include "base/random.hpp"

namespace nearfield::structures {

// Returns whether `graph` has no self-loop, and a reverse edge of the same weight for every edge.
// It compares sums of 64-bit hashes, so it errs with a probability of about 2^-64.
inline bool is_simple_undirected(Context& context, SparseView graph) {
  return 0 ==
         parallel_sum(context, graph.rows(), graph.compute_row_grain(1 << 15), [&](Chunk chunk) {
           std::uint64_t balance = 0;
           for (std::uint64_t row = chunk.begin; row < chunk.end; ++row) {
             for (Offset offset = graph.offsets[row]; offset < graph.offsets[row + 1]; ++offset) {
               const std::uint64_t column = graph.indices[offset];
               const std::uint64_t pair = (row + column) << 32 | std::min(row, column);
               const std::uint64_t hash =
                   mix_bits(mix_bits(pair) + std::bit_cast<std::uint32_t>(graph.values[offset]));
               const std::uint64_t sign = -std::uint64_t(row < column);
               balance += (hash ^ sign) - sign;
             }
           }
           return balance;
         });
}

}  // namespace nearfield::structures
