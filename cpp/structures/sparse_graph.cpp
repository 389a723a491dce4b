#include "structures/sparse_graph.hpp"

#include <numeric>

namespace nearfield::structures {

Sparse allocate_padded(Array<Offset> offsets, size_t entry_count) {
  Sparse matrix{std::move(offsets), Array<Index>(entry_count + kLanes),
                Array<float>(entry_count + kLanes)};
  std::fill_n(&matrix.indices[entry_count], kLanes, 0);
  std::fill_n(&matrix.values[entry_count], kLanes, 0.0f);
  return matrix;
}

// Grows one small patch at a time by breadth-first search. The next seed is the most recent
// frontier vertex, so consecutive patches are adjacent.
Array<Index> compute_locality_order(Context& context, SparseView graph) {
  constexpr size_t kPatchSize = 256;
  constexpr Offset kMaxEdgesPerVertex = 8;  // the nearest, in a neighbor graph
  Array<Index> order(graph.rows());
  std::vector<bool> visited(graph.rows(), false);
  std::vector<Index> frontier;
  size_t visited_count = 0, first_unvisited = 0;
  while (visited_count < order.size()) {
    while (!frontier.empty() && visited[frontier.back()]) frontier.pop_back();
    while (visited[first_unvisited]) ++first_unvisited;
    const Index seed = frontier.empty() ? static_cast<Index>(first_unvisited) : frontier.back();
    const size_t patch_end = visited_count + kPatchSize;
    visited[seed] = true;
    order[visited_count++] = seed;
    for (size_t queue_head = visited_count - 1; queue_head < visited_count; ++queue_head) {
      const Offset begin = graph.offsets[order[queue_head]];
      const Offset end = std::min(graph.offsets[order[queue_head] + 1], begin + kMaxEdgesPerVertex);
      for (const Index vertex : std::span(graph.indices + begin, graph.indices + end)) {
        if (visited[vertex]) continue;
        if (visited_count < patch_end) {
          visited[vertex] = true;
          order[visited_count++] = vertex;
          __builtin_prefetch(graph.indices + graph.offsets[vertex]);
        } else {
          frontier.push_back(vertex);
        }
      }
    }
    context.progress.poll();
  }
  return order;
}

EdgeLists collect_incoming_edges(Context& context, SparseView graph, std::span<const Index> order,
                                 std::span<const Index> inverse_permutation) {
  const auto enumerate = [&](Index source, const auto& emit) {
    const Offset end = graph.offsets[order[source] + 1];
    for (Offset offset = graph.offsets[order[source]]; offset < end; ++offset)
      emit(inverse_permutation[graph.indices[offset]], {source, graph.values[offset]});
  };
  return group_edges(context, order.size(), inverse_permutation.size(), enumerate);
}

Sparse select_rows(Context& context, SparseView matrix, std::span<const Index> order) {
  Array<Offset> offsets(order.size() + 1, 0);
  for (size_t i = 0; i < order.size(); ++i) offsets[i + 1] = offsets[i] + matrix.length(order[i]);
  const size_t entry_count = offsets[order.size()];
  Sparse rows = allocate_padded(std::move(offsets), entry_count);
  parallel_for(context, order.size(), matrix.compute_row_grain(1 << 16), [&](Chunk chunk) {
    for (size_t i = chunk.begin; i < chunk.end; ++i) {
      const size_t source_offset = matrix.offsets[order[i]], length = matrix.length(order[i]);
      std::copy_n(matrix.indices + source_offset, length, rows.indices.data() + rows.offsets[i]);
      std::copy_n(matrix.values + source_offset, length, rows.values.data() + rows.offsets[i]);
    }
  });
  return rows;
}

Sparse permute_vertices(Context& context, SparseView graph, std::span<const Index> order) {
  Sparse result = select_rows(context, graph, order);
  const Array<Index> inverse_permutation = invert_permutation(order);
  parallel_for(context, graph.entries(), 1 << 16, [&](Chunk chunk) {
    for (size_t offset = chunk.begin; offset < chunk.end; ++offset)
      result.indices[offset] = inverse_permutation[result.indices[offset]];
  });
  return result;
}

SparseBuilder::SparseBuilder(size_t row_count, size_t grain)
    : grain_(grain),
      offsets_(row_count + 1, 0),
      indices_(ceil_div(row_count, grain)),
      values_(indices_.size()) {}

void SparseBuilder::set_chunk(Chunk chunk, std::span<const Index> indices,
                              std::span<const float> values) {
  indices_[chunk.index].assign(indices.begin(), indices.end());
  values_[chunk.index].assign(values.begin(), values.end());
}

Sparse SparseBuilder::finish(Context& context) && {
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  const size_t row_count = offsets_.size() - 1, entry_count = offsets_[row_count];
  Sparse matrix = allocate_padded(std::move(offsets_), entry_count);
  parallel_for(context, row_count, grain_, [&](Chunk chunk) {
    const std::vector<Index> indices = std::move(indices_[chunk.index]);
    const std::vector<float> values = std::move(values_[chunk.index]);
    std::copy(indices.begin(), indices.end(), &matrix.indices[matrix.offsets[chunk.begin]]);
    std::copy(values.begin(), values.end(), &matrix.values[matrix.offsets[chunk.begin]]);
  });
  return matrix;
}

}  // namespace nearfield::structures
