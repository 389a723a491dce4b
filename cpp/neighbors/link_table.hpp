// A snapshot of neighbor lists, through which a search reaches the neighbors of neighbors.
#pragma once

#include "base/parallel.hpp"
#include "neighbors/top_k.hpp"

namespace nearfield::neighbors {

// For each point, its nearest neighbors followed by its reverse neighbors. Unused slots hold the
// point itself, so that all rows have the same length.
class LinkTable {
 public:
  // `Lists` is NeighborLists or CandidateLists.
  template <class Lists>
  LinkTable(Context& context, const Lists& lists, size_t forward_degree, size_t reverse_degree)
      : forward_degree_(std::min(forward_degree, lists.k())),
        links_(lists.query_count(), forward_degree_ + reverse_degree) {
    Array<Key> max_forward_keys(links_.rows);
    parallel_for(context, links_.rows, 1024, [&](Chunk chunk) {
      for (size_t point = chunk.begin; point < chunk.end; ++point) {
        for (size_t rank = 0; rank < forward_degree_; ++rank) {
          const Index neighbor = get_key_index(lists.at(point, rank));
          links_[point][rank] = neighbor < 0 ? static_cast<Index>(point) : neighbor;
        }
        std::fill_n(links_[point] + forward_degree_, reverse_degree, static_cast<Index>(point));
        max_forward_keys[point] = lists.at(point, forward_degree_ - 1);
      }
    });
    add_reverse_links(context, lists, max_forward_keys);
  }

  MatrixView<const Index> table() const { return links_; }

 private:
  // Each thread reads all edges in the same order, and keeps those whose target is in its range. A
  // source with a key up to max_forward_keys[target] is skipped: the target already links to it, or
  // will find it.
  template <class Lists>
  void add_reverse_links(Context& context, const Lists& lists,
                         std::span<const Key> max_forward_keys) {
    Array<std::uint32_t> link_counts(links_.rows, static_cast<std::uint32_t>(forward_degree_));
    const size_t targets_per_thread = ceil_div(links_.rows, context.threads());
    parallel_for(context, links_.rows, targets_per_thread, [&](Chunk chunk) {
      for (size_t source = 0; source < links_.rows; ++source) {
        for (size_t first_rank = 0; first_rank < forward_degree_; first_rank += 64) {
          std::uint64_t rank_mask = 0;
          for (size_t rank = first_rank; rank < std::min(first_rank + 64, forward_degree_);
               ++rank) {
            const Key key = lists.at(source, rank);
            const size_t target = get_key_index(key);
            if (target - chunk.begin >= chunk.end - chunk.begin) continue;
            const bool is_one_way =
                make_key(get_key_score(key), static_cast<Index>(source)) > max_forward_keys[target];
            rank_mask |= std::uint64_t{is_one_way} << (rank - first_rank);
          }
          for (; rank_mask != 0; rank_mask &= rank_mask - 1) {
            const Index target = links_[source][first_rank + std::countr_zero(rank_mask)];
            if (link_counts[target] == links_.columns) continue;
            links_[target][link_counts[target]++] = static_cast<Index>(source);
          }
        }
        if (source % 4096 == 0) context.checkpoint(chunk.worker);
      }
    });
  }

  size_t forward_degree_;
  Matrix<Index> links_;
};

}  // namespace nearfield::neighbors
