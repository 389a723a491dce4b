// Permutation, transposition and assembly of directed graphs in compressed sparse row (CSR) format.
#pragma once

#include "structures/counting_sort.hpp"

namespace nearfield::structures {

// Returns a vertex order that keeps neighbors close in memory, so that traversals hit the cache.
Array<Index> compute_locality_order(Context& context, SparseView graph);

// Returns the incoming edges of each column, sorted by source. Row order[i] gets index i, and
// column j gets index inverse_permutation[j].
EdgeLists collect_incoming_edges(Context& context, SparseView graph, std::span<const Index> order,
                                 std::span<const Index> inverse_permutation);

// Returns a matrix with `entry_count` uninitialized entries. Padded as in SparseBuilder::finish().
Sparse allocate_padded(Array<Offset> offsets, size_t entry_count);

// Row i of the result is row order[i] of `matrix`. Padded as in SparseBuilder::finish().
Sparse select_rows(Context& context, SparseView matrix, std::span<const Index> order);

// Returns `graph` with vertex order[i] relabeled i. Padded as in SparseBuilder::finish().
Sparse permute_vertices(Context& context, SparseView graph, std::span<const Index> order);

// Assembles a CSR matrix from the chunks of a parallel loop, when row lengths are not known in
// advance.
class SparseBuilder {
 public:
  SparseBuilder(size_t row_count, size_t grain);

  // Stores the concatenated rows of `chunk`. The length of each row must be passed to set_length().
  void set_chunk(Chunk chunk, std::span<const Index> indices, std::span<const float> values);
  void set_length(size_t row, size_t length) { offsets_[row + 1] = static_cast<Offset>(length); }

  // Returns the matrix, padded with kLanes zero entries so that a SIMD load may overrun any row.
  Sparse finish(Context& context) &&;

 private:
  size_t grain_;
  Array<Offset> offsets_;
  std::vector<std::vector<Index>> indices_;
  std::vector<std::vector<float>> values_;
};

}  // namespace nearfield::structures
