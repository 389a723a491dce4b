#include "neighbors/exact.hpp"

#include <numeric>

namespace nearfield::neighbors {
namespace {

// Several blocks of queries scan the same batch of points while it is in the cache.
constexpr size_t kMaxBlocksPerChunk = 4;
constexpr double kCyclesPerBatch = 40'000;

// Whether every lane holds k duplicates of its query. No point with a higher index can replace one.
bool has_only_duplicates(const TopKSelector& top_k, size_t lane_count) {
  for (size_t lane = 0; lane < lane_count; ++lane) {
    if (top_k.worst_score(lane) > 0) return false;
  }
  return true;
}

void report_progress(Context& context, Chunk chunk, size_t total_count, std::string_view stage) {
  if (chunk.worker == 0 && !stage.empty()) {
    context.progress.report(stage,
                            static_cast<double>(chunk.begin) / static_cast<double>(total_count));
  }
}

// Nearby queries share a block. Their own leaves are scanned first, to give each lane a bound.
NeighborLists search_kd_tree(Context& context, const Space& space, const Space& queries,
                             std::span<const Index> query_points, size_t k,
                             std::string_view stage) {
  const KdTree& kd_tree = *space.kd_tree();
  struct QueryPosition {
    Index position, list_index;
  };
  std::vector<QueryPosition> positions(query_points.size());
  parallel_for(context, query_points.size(), 1024, [&](Chunk chunk) {
    for (size_t i = chunk.begin; i < chunk.end; ++i) {
      positions[i] = {kd_tree.find_position(*queries.quantized_points(), query_points[i]),
                      static_cast<Index>(i)};
    }
  });
  const bool are_distinct =
      std::ranges::adjacent_find(query_points, std::greater_equal()) == query_points.end();
  if (&queries == &space && query_points.size() == space.size() && are_distinct) {
    for (const QueryPosition query : std::vector(positions)) positions[query.position] = query;
  } else {
    std::ranges::sort(positions, {}, &QueryPosition::position);
  }

  NeighborLists lists(query_points.size(), k);
  PerWorker<Searcher> searchers(context);
  parallel_for(context, lists.block_count(), 16, [&](Chunk chunk) {
    report_progress(context, chunk, lists.block_count(), stage);
    Searcher& searcher = searchers.get(chunk, space, queries, k);
    TopKSelector& top_k = searcher.top_k;
    std::vector<Index> block;
    std::vector<KdTree::Node> query_leaves;
    const auto scan_points = [&](std::span<const Index> points) {
      searcher.scanner->scan(points, top_k);
      top_k.merge();
    };
    for (size_t first = chunk.begin * kLanes; first < chunk.end * kLanes; first += kLanes) {
      const std::span block_queries(&positions[first], std::min(kLanes, positions.size() - first));
      block.clear(), query_leaves.clear();
      for (const QueryPosition query : block_queries) {
        block.push_back(query_points[query.list_index]);
        const KdTree::Node leaf = kd_tree.get_leaf(query.position);
        if (query_leaves.empty() || query_leaves.back() != leaf) query_leaves.push_back(leaf);
      }
      searcher.scanner->load(block);
      top_k.reset();
      for (const KdTree::Node leaf : query_leaves) scan_points(kd_tree.get_leaf_points(leaf));
      const auto is_query_leaf = [&](auto node) {
        return std::ranges::binary_search(query_leaves, node);
      };
      kd_tree.search(*queries.quantized_points(), block, top_k, get_key_score(kEmptyKey),
                     is_query_leaf, scan_points);
      for (size_t lane = 0; lane < block_queries.size(); ++lane) {
        for (size_t rank = 0; rank < k; ++rank)
          lists.at(block_queries[lane].list_index, rank) = top_k.at(rank, lane);
      }
      context.checkpoint(chunk.worker);
    }
  });
  return lists;
}

NeighborLists search_brute_force(Context& context, const Space& space, const Space& queries,
                                 std::span<const Index> query_points, size_t k,
                                 std::string_view stage) {
  NeighborLists lists(query_points.size(), k);
  const Array<Index> all_points = make_identity_permutation(space.size());
  const size_t batch_size =
      round_up(1 + static_cast<size_t>(kCyclesPerBatch / space.costs().sequential), 32);
  const size_t blocks_per_chunk =
      std::clamp<size_t>(lists.block_count() / 8, 1, kMaxBlocksPerChunk);
  const auto get_block_queries = [&](size_t block) {
    return query_points.subspan(block * kLanes,
                                std::min(kLanes, query_points.size() - block * kLanes));
  };
  PerWorker<std::vector<Searcher>> scratch(context);
  parallel_for(context, lists.block_count(), blocks_per_chunk, [&](Chunk chunk) {
    report_progress(context, chunk, lists.block_count(), stage);
    std::vector<Searcher>& searchers = scratch.get(chunk);
    const size_t block_count = chunk.end - chunk.begin;
    while (searchers.size() < block_count) searchers.emplace_back(space, queries, k);
    for (size_t block_offset = 0; block_offset < block_count; ++block_offset) {
      searchers[block_offset].scanner->load(get_block_queries(chunk.begin + block_offset));
      searchers[block_offset].top_k.reset();
    }
    for (size_t begin = 0; begin < all_points.size(); begin += batch_size) {
      const std::span points(&all_points[begin], std::min(batch_size, all_points.size() - begin));
      for (size_t block_offset = 0; block_offset < block_count; ++block_offset) {
        if (has_only_duplicates(searchers[block_offset].top_k,
                                get_block_queries(chunk.begin + block_offset).size()))
          continue;
        searchers[block_offset].scanner->scan_sequential(points, searchers[block_offset].top_k);
      }
      context.checkpoint(chunk.worker);
    }
    for (size_t block_offset = 0; block_offset < block_count; ++block_offset) {
      searchers[block_offset].top_k.merge();
      lists.store_block(chunk.begin + block_offset, searchers[block_offset].top_k);
    }
  });
  return lists;
}

}  // namespace

NeighborLists run_exact_search(Context& context, const Space& space, const Space& queries,
                               std::span<const Index> query_points, size_t k,
                               std::string_view stage) {
  return (space.kd_tree() ? search_kd_tree : search_brute_force)(context, space, queries,
                                                                 query_points, k, stage);
}

}  // namespace nearfield::neighbors
