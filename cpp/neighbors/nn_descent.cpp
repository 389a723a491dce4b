#include "neighbors/nn_descent.hpp"

#include <cmath>
#include <numeric>

#include "neighbors/link_table.hpp"

namespace nearfield::neighbors {
namespace {

// The total memory for the blocks' visited sets. A set that exceeds its part is not cached.
constexpr size_t kMaxVisitedBytes = size_t{400} << 20;

}  // namespace

struct NnDescent::Worker {
  Worker(const Space& space, size_t list_size)
      : scanner(space.make_scanner(space)),
        top_k(list_size),
        candidates(space.size()),
        expanded(space.size()) {}

  void scan_new_candidates() {
    const std::span<const Index> new_candidates = candidates.take_new();
    scanner->scan(new_candidates, top_k);
    top_k.merge();
    scan_count += new_candidates.size();
  }

  // Returns the points in the first `rank_count` rows of a block's keys. A member of the block
  // replaces each empty key.
  std::span<const Index> get_listed_points(const Key* keys, size_t rank_count) {
    points.resize(rank_count * kLanes);
    const Index member = members[0];
    std::transform(keys, keys + points.size(), points.begin(),
                   [=](Key key) { return get_key_index(key) < 0 ? member : get_key_index(key); });
    return points;
  }

  // Adds enough points adjacent to the block to fill its lists. It ascends the tree from the leaf,
  // so that the first candidates give tight bounds.
  void add_adjacent_points(std::span<const Index> all_points) {
    const size_t point_count = all_points.size();
    const size_t window_size =
        std::min(point_count, std::max(size_t{64}, std::bit_ceil(top_k.k() + 1)));
    for (size_t node_size = kLanes; node_size < 2 * window_size; node_size *= 2) {
      const size_t count = std::min(node_size, point_count);
      const size_t begin = std::min(members[0] / node_size * node_size, point_count - count);
      candidates.add(all_points.subspan(begin, count));
    }
  }

  std::unique_ptr<Scanner> scanner;
  TopKSelector top_k;
  VisitedSet candidates, expanded;
  std::span<const Index> members;
  std::vector<Index> points;
  size_t scan_count = 0;
};

// Calls search(worker) for each block, after restoring its lists and its visited set.
template <class Search>
size_t NnDescent::update_blocks(size_t list_size, const Search& search) {
  const size_t old_list_size = lists_.k();
  NeighborLists resized_lists =
      list_size > old_list_size ? NeighborLists(space_.size(), list_size) : NeighborLists();
  NeighborLists& output_lists = list_size > old_list_size ? resized_lists : lists_;
  PerWorker<Worker> workers(context_);
  const size_t scan_count =
      parallel_sum(context_, output_lists.block_count(), 32, [&](Chunk chunk) {
        Worker& worker = workers.get(chunk, space_, list_size);
        // The number of passes is unknown, so each reports a fixed fraction of the remaining
        // progress.
        const double remaining_fraction =
            std::pow(0.3, pass_count_) * (1 - 0.7 * chunk.begin / output_lists.block_count());
        if (chunk.worker == 0)
          context_.progress.report(kSearchStage, 1 - std::sqrt(remaining_fraction));
        for (size_t block = chunk.begin; block < chunk.end; ++block) {
          std::array<Index, kLanes> members;
          std::iota(members.begin(), members.end(), static_cast<Index>(block * kLanes));
          worker.members = {members.data(), std::min(kLanes, space_.size() - block * kLanes)};
          worker.scanner->load(worker.members);
          if (list_size == old_list_size) {
            worker.top_k.reset(lists_.block(block), list_size);
            worker.candidates.unpack(scanned_[block]);
          } else {
            // A point that a shorter list rejected may belong in this one, so the block restarts.
            worker.top_k.reset();
            worker.candidates.unpack({});
          }
          if (list_size != old_list_size || scanned_[block].empty()) {
            worker.candidates.add(worker.get_listed_points(lists_.block(block), old_list_size));
            if (list_size == old_list_size) worker.candidates.take_new();
          }
          search(worker);
          output_lists.store_block(block, worker.top_k);
          const std::span<const VisitedSet::Word> visited_words = worker.candidates.pack();
          const size_t cached_word_count =
              visited_words.size_bytes() * output_lists.block_count() > kMaxVisitedBytes
                  ? 0
                  : visited_words.size();
          scanned_[block] =
              std::vector(visited_words.begin(), visited_words.begin() + cached_word_count);
          context_.checkpoint(chunk.worker);
        }
        return std::exchange(worker.scan_count, 0);
      });
  if (list_size > old_list_size) lists_ = std::move(resized_lists);
  ++pass_count_;
  return scan_count;
}

NnDescent::NnDescent(Context& context, const Space& space, std::span<const Array<Index>> trees,
                     size_t list_size)
    : context_(context), space_(space), scanned_(ceil_div(space.size(), kLanes)) {
  scan_leaves(trees, list_size);
}

NnDescent::NnDescent(Context& context, const Space& space, MatrixView<const Index> edges,
                     size_t list_size)
    : context_(context), space_(space), scanned_(ceil_div(space.size(), kLanes)) {
  const Array<Index> all_points = make_identity_permutation(space.size());
  update_blocks(list_size, [&](Worker& worker) {
    worker.candidates.add_rows(edges, worker.members);
    worker.add_adjacent_points(all_points);
    worker.scan_new_candidates();
  });
}

void NnDescent::scan_trees(std::span<const Array<Index>> trees) { scan_leaves(trees, lists_.k()); }

void NnDescent::scan_leaves(std::span<const Array<Index>> trees, size_t list_size) {
  const size_t point_count = space_.size();
  std::vector<Array<Index>> inverse_orders;
  for (const Array<Index>& tree : trees) inverse_orders.push_back(invert_permutation(tree));
  const Array<Index> all_points = make_identity_permutation(point_count);
  update_blocks(list_size, [&](Worker& worker) {
    worker.add_adjacent_points(all_points);
    for (size_t tree_index = 0; tree_index < trees.size(); ++tree_index) {
      for (const Index member : worker.members) {
        const size_t begin = inverse_orders[tree_index][member] / kLanes * kLanes;
        worker.candidates.add({&trees[tree_index][begin], std::min(kLanes, point_count - begin)});
      }
    }
    worker.scan_new_candidates();
  });
}

size_t NnDescent::run_iteration(const SearchParameters& parameters) {
  const LinkTable links(context_, lists_, parameters.forward_degree, parameters.reverse_degree);
  return update_blocks(parameters.list_size, [&](Worker& worker) {
    worker.candidates.add_rows(links.table(), worker.members);
    worker.scan_new_candidates();
    while (true) {
      worker.expanded.add(worker.get_listed_points(worker.top_k.rows(), parameters.beam_width));
      const std::span<const Index> frontier = worker.expanded.take_new();
      if (frontier.empty()) break;
      worker.candidates.add_rows(links.table(), frontier);
      worker.scan_new_candidates();
    }
    worker.expanded.clear();
  });
}

}  // namespace nearfield::neighbors
