// Parallel grouping of edges by vertex.
#pragma once

#include "base/parallel.hpp"

namespace nearfield::structures {

struct Edge {
  Index vertex;
  float weight;
};

// A stable counting sort, so the result does not depend on how the sources are split into chunks.
//
// enumerate(source, emit) must call emit(key, Edge) for each edge of `source`, with a key below
// `key_count`, and is called twice per source. allocate(edge_count) is called once, and returns the
// function store(offset, Edge). Returns the offset of each key's first edge, and then edge_count.
template <class Enumerate, class Allocate>
Array<Offset> sort_edges(Context& context, size_t source_count, size_t key_count,
                         const Enumerate& enumerate, const Allocate& allocate) {
  const size_t chunk_size = ceil_div(source_count, std::min<size_t>(context.threads(), 8));
  Matrix<Offset> cursors(ceil_div(source_count, chunk_size), key_count, 0);
  const auto for_each_edge = [&](auto visit) {
    parallel_for(context, source_count, chunk_size, [&](Chunk chunk) {
      const auto emit = [visit, cursor = cursors[chunk.index]](Index key, Edge edge) {
        visit(cursor[key]++, edge);
      };
      for (size_t source = chunk.begin; source < chunk.end; ++source) {
        enumerate(static_cast<Index>(source), emit);
        if (source % 256 == 0) context.checkpoint(chunk.worker);
      }
    });
  };
  for_each_edge([](Offset, Edge) {});
  Array<Offset> offsets(key_count + 1);
  Offset total = 0;
  for (size_t key = 0; key < key_count; ++key) {
    offsets[key] = total;
    for (size_t chunk_index = 0; chunk_index < cursors.rows; ++chunk_index) {
      total += std::exchange(cursors[chunk_index][key], total);
    }
  }
  offsets[key_count] = total;
  for_each_edge(allocate(static_cast<size_t>(total)));
  return offsets;
}

struct EdgeLists {
  Array<Offset> offsets;
  Array<Edge> edges;

  std::span<const Edge> get_edges(size_t vertex) const {
    return {edges.data() + offsets[vertex], edges.data() + offsets[vertex + 1]};
  }
};

// Returns the edges of each key, sorted by source. The arguments are those of sort_edges().
template <class Enumerate>
EdgeLists group_edges(Context& context, size_t source_count, size_t key_count,
                      const Enumerate& enumerate) {
  EdgeLists lists;
  lists.offsets = sort_edges(context, source_count, key_count, enumerate, [&](size_t edge_count) {
    lists.edges = Array<Edge>(edge_count);
    return [edges = lists.edges.data()](Offset offset, Edge edge) { edges[offset] = edge; };
  });
  return lists;
}

}  // namespace nearfield::structures
