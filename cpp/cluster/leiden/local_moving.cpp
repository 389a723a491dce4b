// Vertices are processed in batches. All of a batch choose their moves in parallel, from the state
// before it. The moves are then applied in order, each only if it still gains at the current
// volumes. A batch is a small fraction of the graph, so few of its vertices are adjacent.
#include <cmath>

#include "cluster/leiden/steps.hpp"

namespace nearfield::cluster {
namespace {

constexpr size_t kBatchesPerSweep = 32;
constexpr size_t kMinBatchEdges = 4096;  // smaller graphs move one vertex at a time
// Later sweeps of a large graph shift boundaries slowly, which its aggregates do in a few moves.
constexpr size_t kMinSweeps = 4, kMaxSweeps = 64, kVisitBudget = 4096;
constexpr double kMinRelativeGain = 1e-6;  // above the rounding error of the weights
constexpr Index kEmptyCommunity = -1;

struct Move {
  Index target;
  float weight_change;  // the weight to the target, minus that to the current community
};

class VertexMover {
 public:
  VertexMover(const ModularityGraph& graph, std::span<Index> communities)
      : graph_(graph),
        communities_(communities),
        volumes_(communities.size(), 0),
        sizes_(communities.size(), 0),
        is_pending_(communities.size(), 1) {
    for (size_t vertex = 0; vertex < communities.size(); ++vertex) {
      volumes_[communities[vertex]] += graph.volumes[vertex];
      ++sizes_[communities[vertex]];
    }
    for (size_t label = 0; label < sizes_.size(); ++label) {
      if (sizes_[label] == 0) empty_labels_.push_back(Index(label));
    }
  }

  // Returns whether `vertex` must be visited, and clears that flag.
  bool take_pending(Index vertex) { return std::exchange(is_pending_[vertex], 0); }

  Move choose_move(Index vertex, LabelWeights& weights) const {
    const SparseView edges = graph_.edges;
    const Index* const communities = communities_.data();
    const Index current = communities[vertex];
    const double penalty = graph_.penalty * graph_.volumes[vertex];
    float loop_weight = 0;
    weights.add_edges(edges, vertex, [&](Index neighbor, float weight) {
      if (neighbor == vertex) [[unlikely]]
        loop_weight += weight;
      return communities[neighbor];
    });
    const float current_weight = weights.get_weight(current) - loop_weight;
    Move best{kEmptyCommunity, -current_weight};
    double best_score = 0;
    weights.drain([&](Index label, float weight) {
      const double score = weight - penalty * volumes_[label];
      if (score > best_score && label != current)
        best = {label, weight - current_weight}, best_score = score;
    });
    return has_gain(vertex, best) ? best : Move{current, 0};
  }

  // Returns whether the vertex moved.
  bool apply_move(Index vertex, Move move) {
    const Index current = communities_[vertex];
    if (move.target == current) return false;
    const bool is_target_valid =
        move.target == kEmptyCommunity ? sizes_[current] > 1 : sizes_[move.target] > 0;
    if (!is_target_valid || !has_gain(vertex, move)) {
      is_pending_[vertex] = sizes_[current] > 1 || move.target != kEmptyCommunity;
      return false;
    }
    if (move.target == kEmptyCommunity) {
      move.target = empty_labels_.back();
      empty_labels_.pop_back();
    }
    communities_[vertex] = move.target;
    volumes_[move.target] += graph_.volumes[vertex], ++sizes_[move.target];
    volumes_[current] -= graph_.volumes[vertex];
    if (--sizes_[current] == 0) volumes_[current] = 0, empty_labels_.push_back(current);
    return true;
  }

  // May be called concurrently.
  void mark_neighbors(Index vertex) {
    const SparseView edges = graph_.edges;
    const Index community = communities_[vertex];
    for (Offset offset = edges.offsets[vertex]; offset < edges.offsets[vertex + 1]; ++offset) {
      const Index neighbor = edges.indices[offset];
      // Reading first keeps the cache line shared between the threads.
      if (!__atomic_load_n(&is_pending_[neighbor], __ATOMIC_RELAXED) &&
          communities_[neighbor] != community) {
        __atomic_store_n(&is_pending_[neighbor], 1, __ATOMIC_RELAXED);
      }
    }
  }

 private:
  bool has_gain(Index vertex, Move move) const {
    const double volume = graph_.volumes[vertex];
    const double target_volume = move.target == kEmptyCommunity ? 0 : volumes_[move.target];
    const double volume_change = target_volume - (volumes_[communities_[vertex]] - volume);
    return move.weight_change - graph_.penalty * volume * volume_change >
           kMinRelativeGain * std::abs(move.weight_change);
  }

  const ModularityGraph& graph_;
  std::span<Index> communities_;
  Array<double> volumes_;
  Array<Index> sizes_;
  Array<std::uint8_t> is_pending_;
  std::vector<Index> empty_labels_;
};

}  // namespace

void move_vertices(Context& context, const ModularityGraph& graph, std::span<const Index> order,
                   std::span<Index> communities) {
  VertexMover mover(graph, communities);
  PerWorker<LabelWeights> weights(context);
  const bool is_serial = graph.edges.entries() < kBatchesPerSweep * kMinBatchEdges;
  const size_t batch_size = ceil_div(order.size(), kBatchesPerSweep);
  const size_t grain = graph.edges.compute_row_grain(kMinBatchEdges / 2);
  const size_t max_sweeps = std::clamp(kVisitBudget / order.size(), kMinSweeps, kMaxSweeps);
  std::vector<Index> batch, moved;
  Array<Move> moves(batch_size);
  for (size_t sweep = 0, move_count = 1; sweep < max_sweeps && move_count > 0; ++sweep) {
    move_count = 0;
    for (size_t next = 0; next < order.size();) {
      if (is_serial) {
        const Index vertex = order[next++];
        if (!mover.take_pending(vertex)) continue;
        if (mover.apply_move(vertex, mover.choose_move(vertex, weights.get({}, order.size()))))
          mover.mark_neighbors(vertex), ++move_count;
        continue;
      }
      batch.clear(), moved.clear();
      for (const size_t end = std::min(next + batch_size, order.size()); next < end; ++next) {
        if (mover.take_pending(order[next])) batch.push_back(order[next]);
      }
      parallel_for(context, batch.size(), grain, [&](Chunk chunk) {
        LabelWeights& worker_weights = weights.get(chunk, order.size());
        for (size_t i = chunk.begin; i < chunk.end; ++i) {
          prefetch_edges(graph.edges, batch, i);
          moves[i] = mover.choose_move(batch[i], worker_weights);
        }
      });
      for (size_t i = 0; i < batch.size(); ++i) {
        if (mover.apply_move(batch[i], moves[i])) moved.push_back(batch[i]);
      }
      parallel_for(context, moved.size(), 4 * grain, [&](Chunk chunk) {
        for (size_t i = chunk.begin; i < chunk.end; ++i) {
          prefetch_edges(graph.edges, moved, i);
          mover.mark_neighbors(moved[i]);
        }
      });
      move_count += moved.size();
    }
    context.progress.poll();
  }
}

}  // namespace nearfield::cluster
