#include "manifold/pair_probabilities.hpp"

#include <bit>
#include <cstring>
#include <numeric>

#include "base/random.hpp"
#include "manifold/attraction.hpp"
#include "structures/sparse_graph.hpp"

namespace nearfield::manifold {
namespace {

using structures::Edge;

// The incoming edges of a large graph are collected for one range of vertices at a time. More
// passes need less memory, and each reads the edges again.
constexpr size_t kMaxPassCount = 5;
constexpr size_t kMinEdgesPerPass = size_t{1} << 22;

// Merges the outgoing and incoming edges of one vertex at a time, and buffers the rows of a chunk.
class RowMerger {
 public:
  void start_chunk() { end_ = 0; }

  void start_row(size_t max_edge_count) {
    begin_ = end_;
    const size_t capacity = end_ + max_edge_count + kLanes;
    if (vertices_.size() < capacity) vertices_.resize(2 * capacity), weights_.resize(2 * capacity);
  }

  // Appends an outgoing edge if `vertex` > `row`. Duplicate edges are not merged, which does not
  // affect the forces.
  void append(Index row, Index vertex, float weight) {
    vertices_[end_] = vertex;
    weights_[end_] = weight;
    end_ += vertex > row;
  }

  void merge(std::span<const Edge> incoming) {
    slots_.resize(std::bit_ceil(4 * (end_ - begin_) + 1));
    std::memset(slots_.data(), 0, slots_.size() * sizeof(Slot));
    for (size_t offset = begin_; offset < end_; ++offset)
      find_slot(vertices_[offset]) = {vertices_[offset], static_cast<std::uint32_t>(offset)};
    size_t end = end_;
    for (const Edge edge : incoming) {
      const Slot slot = find_slot(edge.vertex);
      const bool is_mutual = slot.vertex != 0;
      vertices_[end] = edge.vertex;
      weights_[end] = 0;
      weights_[end + (slot.offset - end) * is_mutual] += edge.weight;
      end += !is_mutual;
    }
    end_ = end;
  }

  std::span<const float> get_row_weights() const { return {&weights_[begin_], end_ - begin_}; }

  // Samples the edges of the row, scales their weights, and returns the row's end in the chunk.
  size_t finish_row(Index row, const EdgeSampling& edge_sampling, float scale) {
    const std::uint64_t hash_seed = Random(edge_sampling.seed).next_bits();
    const float min_weight = edge_sampling.min_weight;
    size_t write_index = begin_;
    for (size_t offset = begin_; offset < end_; ++offset) {
      const Index vertex = vertices_[offset];
      const float weight = weights_[offset];
      const std::uint64_t pair = std::uint64_t(row) << 32 | vertex;
      float uniform_sample =
          static_cast<float>(static_cast<int>(mix_bits(pair ^ hash_seed) >> 40)) * 0x1p-24f;
      vertices_[write_index] = vertex;
      weights_[write_index] = std::max(weight, min_weight) * scale;
      write_index += weight > min_weight * uniform_sample;
    }
    end_ = write_index;
    return end_;
  }

  size_t get_chunk_size() const { return end_; }

  void copy_chunk(Edge* out) const {
    for (size_t i = 0; i < end_; ++i) out[i] = {vertices_[i], weights_[i]};
  }

 private:
  struct Slot {
    Index vertex;  // 0 in an empty slot; an edge's vertex is greater than its row
    std::uint32_t offset;
  };

  // Linear probing. Returns the slot of `vertex`, or an empty slot.
  Slot& find_slot(Index vertex) {
    for (size_t hash = static_cast<std::uint64_t>(vertex) * 0x9e3779b97f4a7c15 >> 32;; ++hash) {
      Slot& slot = slots_[hash & (slots_.size() - 1)];
      if (std::min<std::uint32_t>(slot.vertex ^ vertex, slot.vertex) == 0) return slot;
    }
  }

  // The row's outgoing edges. An array indexed by vertex would take 4 bytes per vertex and thread.
  std::vector<Slot> slots_;
  std::vector<Index> vertices_;
  std::vector<float> weights_;
  size_t begin_ = 0, end_ = 0;
};

double sum_weights(Context& context, SparseView weights) {
  return parallel_sum(context, weights.entries(), 1 << 16, [&](Chunk chunk) {
    return std::reduce(weights.values + chunk.begin, weights.values + chunk.end, 0.0,
                       std::plus<double>());
  });
}

// List i contains the edges to vertex begin + i from vertices of higher index, for the vertices in
// [begin, end).
structures::EdgeLists collect_descending_edges(Context& context, SparseView weights,
                                               std::span<const Index> order,
                                               std::span<const Index> inverse_permutation,
                                               size_t begin, size_t end) {
  const auto enumerate = [&](Index relative_source, const auto& emit) {
    constexpr Offset kBlockSize = 128;
    const auto source = static_cast<Index>(begin + relative_source);
    const size_t key_count = std::min<size_t>(relative_source, end - begin);
    const Offset row_end = weights.offsets[order[source] + 1];
    for (Offset block = weights.offsets[order[source]]; block < row_end; block += kBlockSize) {
      // The test is unpredictable, so the edges are selected without a branch.
      Edge selected[kBlockSize];
      size_t selected_count = 0;
      for (Offset offset = block; offset < std::min(row_end, block + kBlockSize); ++offset) {
        const size_t key = inverse_permutation[weights.indices[offset]] - begin;
        selected[selected_count] = {static_cast<Index>(key), weights.values[offset]};
        selected_count += key < key_count;
      }
      for (const Edge edge : std::span(selected, selected_count))
        emit(edge.vertex, {source, edge.weight});
    }
  };
  return structures::group_edges(context, order.size() - begin, end - begin, enumerate);
}

}  // namespace

PairProbabilities compute_pair_probabilities(Context& context, SparseView weights,
                                             const EdgeSampling& edge_sampling) {
  const size_t vertex_count = weights.rows(), grain = weights.compute_row_grain(1 << 16);
  // `edges` is filled from its start, so its unused capacity occupies no physical memory.
  PairProbabilities pairs{.order = structures::compute_locality_order(context, weights),
                          .edges = Array<Edge>(weights.entries()),
                          .begins = Array<Offset>(vertex_count),
                          .ends = Array<Offset>(vertex_count),
                          .total_weight = sum_weights(context, weights)};
  const Array<Index> inverse_permutation = invert_permutation(pairs.order);
  const auto scale = static_cast<float>(pairs.total_weight > 0 ? 0.5 / pairs.total_weight : 0);
  const size_t pass_count =
      std::clamp<size_t>(weights.entries() / kMinEdgesPerPass, 1, kMaxPassCount);

  std::atomic<size_t> pair_count{0};
  PerWorker<RowMerger> mergers(context);
  // The ranges shrink, so that the fewest incoming edges are in memory when `pairs` is largest.
  const auto get_range_begin = [&](size_t remaining_passes) {
    return vertex_count - vertex_count * (remaining_passes * (remaining_passes + 1)) /
                              (pass_count * (pass_count + 1));
  };
  for (size_t remaining_passes = pass_count; remaining_passes > 0; --remaining_passes) {
    const size_t begin = get_range_begin(remaining_passes),
                 end = get_range_begin(remaining_passes - 1);
    if (begin == end) continue;
    const auto incoming =
        collect_descending_edges(context, weights, pairs.order, inverse_permutation, begin, end);
    pairs.entropy +=
        2 * parallel_sum(context, end - begin, grain, [&](Chunk chunk) {
          RowMerger& merger = mergers.get(chunk);
          merger.start_chunk();
          double entropy = 0;
          for (size_t i = chunk.begin; i < chunk.end; ++i) {
            const auto vertex = static_cast<Index>(begin + i);
            const Index row = pairs.order[vertex];
            merger.start_row(weights.length(row) + incoming.get_edges(i).size());
            pairs.begins[vertex] = merger.get_chunk_size();
            for (Offset offset = weights.offsets[row]; offset < weights.offsets[row + 1];
                 ++offset) {
              merger.append(vertex, inverse_permutation[weights.indices[offset]],
                            weights.values[offset]);
            }
            merger.merge(incoming.get_edges(i));
            entropy += compute_partial_entropy(merger.get_row_weights(), scale);
            pairs.ends[vertex] = merger.finish_row(vertex, edge_sampling, scale);
          }
          const size_t chunk_offset = pair_count.fetch_add(merger.get_chunk_size());
          merger.copy_chunk(pairs.edges.data() + chunk_offset);
          for (size_t vertex = begin + chunk.begin; vertex < begin + chunk.end; ++vertex)
            pairs.begins[vertex] += chunk_offset, pairs.ends[vertex] += chunk_offset;
          return entropy;
        });
  }
  return pairs;
}

}  // namespace nearfield::manifold
