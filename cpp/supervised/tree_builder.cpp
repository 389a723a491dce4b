#include <cmath>

#include "base/random.hpp"
#include "structures/min_heap.hpp"
#include "supervised/tree.hpp"

namespace nearfield::supervised {
namespace {

// A leaf that may still be split. Its segments stay sorted, because a split partitions them stably.
struct SplitCandidate {
  Index node = 0;
  size_t depth = 0;
  std::span<Index> rows;
  NodeStatistics statistics;
  std::vector<ColumnSegment> segments;
  Split split;
};

struct ByGain {
  bool operator()(const SplitCandidate& a, const SplitCandidate& b) const {
    return std::pair(-a.split.gain, a.node) < std::pair(-b.split.gain, b.node);
  }
};

// A range of the segments of one candidate.
struct SegmentTask {
  size_t candidate_index, begin, end;
};

// Groups segments into tasks of similar cost, so that one large candidate parallelizes as well as
// many small ones.
struct SegmentTasks {
  static constexpr size_t kCostPerTask = 8192;

  SegmentTasks(const std::vector<SplitCandidate>& candidates, size_t max_segments) {
    for (size_t i = 0; i < candidates.size(); ++i) {
      const size_t segment_count = std::min(max_segments, candidates[i].segments.size());
      for (size_t begin = 0, end = 0; begin < segment_count; begin = end) {
        size_t cost = 0;
        while (end < segment_count && cost < kCostPerTask)
          cost += candidates[i].segments[end++].size + 8;
        items.push_back({i, begin, end});
        total_cost += cost;
      }
    }
  }

  template <class Body>
  void run(Context& context, const Body& body) const {
    parallel_for(context, items.size(), 1 + kCostPerTask * items.size() / (total_cost + 1),
                 [&](Chunk chunk) {
                   for (size_t index = chunk.begin; index < chunk.end; ++index)
                     body(items[index], index, chunk);
                 });
  }

  std::vector<SegmentTask> items;
  size_t total_cost = 0;
};

// Stably moves the items that satisfy `goes_left` to the front, and returns their count.
template <class Item, class GoesLeft>
size_t partition_stably(std::span<Item> items, Item* scratch, const GoesLeft& goes_left) {
  size_t left_count = 0, right_count = 0;
  for (const Item item : items) {
    const bool is_left = goes_left(item);
    items[left_count] = scratch[right_count] = item;
    left_count += is_left, right_count += !is_left;
  }
  std::copy_n(scratch, right_count, items.begin() + left_count);
  return left_count;
}

class TreeBuilder {
 public:
  TreeBuilder(Context& context, const linalg::Input& input, const TreeTargets& targets,
              const TreeOptions& options)
      : context_(context),
        input_(input),
        targets_(targets),
        options_(options),
        goes_left_(linalg::get_shape(input).rows),
        splitter_(targets, goes_left_.size(), options.min_leaf_rows, options.min_leaf_weight),
        scratch_entries_(context),
        scratch_rows_(context) {
    for (size_t row = 0; row < goes_left_.size(); ++row) {
      if (targets.weights[row] > 0) rows_.push_back(Index(row));
    }
  }

  Tree build() && {
    SortedColumns columns = sort_columns(context_, input_, rows_);
    std::vector<SplitCandidate> candidates(1);
    candidates[0] = {0, 0, rows_, splitter_.compute_statistics(rows_), std::move(columns.segments),
                     {}};
    append_node(candidates[0]);
    structures::MinHeap<SplitCandidate, ByGain> pending;
    for (size_t leaf_count = 1; true; leaf_count += candidates.size() / 2) {
      find_splits(candidates);
      if (options_.max_leaves > 0) {
        for (SplitCandidate& candidate : candidates) pending.push(std::move(candidate));
        candidates.clear();
        if (pending.size() > 0 && leaf_count < options_.max_leaves)
          candidates.push_back(pending.pop());
      }
      if (candidates.empty()) return std::move(tree_);
      candidates = apply_splits(candidates);
    }
  }

 private:
  bool can_split(const SplitCandidate& candidate) const {
    return !candidate.statistics.is_pure && candidate.depth < options_.max_depth &&
           candidate.rows.size() >= std::max(options_.min_split_rows, 2 * options_.min_leaf_rows);
  }

  void append_node(SplitCandidate& candidate) {
    const NodeStatistics& statistics = candidate.statistics;
    candidate.node = Index(tree_.nodes.size());
    tree_.nodes.push_back({.row_count = statistics.row_count,
                           .weight = statistics.weight,
                           .impurity = statistics.impurity});
    const double divisor = targets_.criterion == Criterion::squared_error ? 1 : statistics.weight;
    for (const double value : statistics.value) tree_.values.push_back(value / divisor);
  }

  // Removes the constant segments, and moves the sampled segments to the front.
  void select_segments(SplitCandidate& candidate) const {
    std::vector<ColumnSegment>& segments = candidate.segments;
    std::erase_if(segments, [&](const ColumnSegment& segment) {
      return segment.size == 0 ||
             (segment.size == candidate.statistics.row_count &&
              segment.entries[0].rank == segment.entries[segment.size - 1].rank);
    });
    Random random(options_.seed, candidate.node);
    for (size_t i = 0; options_.max_columns < segments.size() && i < options_.max_columns; ++i) {
      std::swap(segments[i], segments[i + random.next_below(segments.size() - i)]);
    }
  }

  // Finds the best split of each candidate, and removes the candidates that have none.
  void find_splits(std::vector<SplitCandidate>& candidates) {
    std::erase_if(candidates,
                  [&](const SplitCandidate& candidate) { return !can_split(candidate); });
    parallel_for(context_, candidates.size(), 64, [&](Chunk chunk) {
      for (size_t i = chunk.begin; i < chunk.end; ++i) select_segments(candidates[i]);
    });
    const SegmentTasks tasks(candidates, options_.max_columns);
    std::vector<Split> splits(tasks.items.size());
    tasks.run(context_, [&](SegmentTask task, size_t index, Chunk) {
      const SplitCandidate& candidate = candidates[task.candidate_index];
      splits[index] = splitter_.find_best_split(
          candidate.statistics, {&candidate.segments[task.begin], task.end - task.begin});
    });
    for (size_t i = 0; i < splits.size(); ++i) {
      SplitCandidate& candidate = candidates[tasks.items[i].candidate_index];
      if (candidate.split.gain < 0 ||
          splits[i].gain >
              candidate.split.gain + Splitter::get_tie_tolerance(candidate.statistics)) {
        candidate.split = splits[i];
      }
    }
    std::erase_if(candidates, [&](const SplitCandidate& candidate) {
      return candidate.split.gain < 0 ||
             candidate.split.gain + Splitter::get_tie_tolerance(candidate.statistics) <
                 options_.min_gain;
    });
  }

  double compute_threshold(const Split& split) const {
    if (split.upper_row == kMissingRank) return INFINITY;
    const auto get_row_value = [&](Index row) {
      return row < 0 ? 0 : get_value(input_, row, split.segment.column);
    };
    const double lower = get_row_value(split.lower_row), upper = get_row_value(split.upper_row),
                 midpoint = lower / 2 + upper / 2;
    return lower <= midpoint && midpoint < upper ? midpoint : lower;
  }

  void partition_rows(SplitCandidate& candidate, SplitCandidate* children, Index* scratch) {
    const Split& split = candidate.split;
    for (const Index row : candidate.rows) goes_left_[row] = split.max_left_rank >= 0;
    for (const RankedEntry entry : std::span(split.segment.entries, split.segment.size)) {
      goes_left_[entry.row] =
          entry.rank == kMissingRank ? split.missing_left : entry.rank <= split.max_left_rank;
    }
    const size_t left_count =
        partition_stably(candidate.rows, scratch, [&](Index row) { return goes_left_[row]; });
    for (int side = 0; side < 2; ++side) {
      children[side].depth = candidate.depth + 1;
      children[side].rows =
          side ? candidate.rows.subspan(left_count) : candidate.rows.first(left_count);
      children[side].statistics = splitter_.compute_statistics(children[side].rows);
      if (can_split(children[side])) children[side].segments.resize(candidate.segments.size());
    }
    if (children[0].segments.empty() && children[1].segments.empty()) candidate.segments.clear();
    Node& node = tree_.nodes[candidate.node];
    node.column = split.segment.column, node.threshold = compute_threshold(split),
    node.missing_left = split.missing_left;
  }

  std::vector<SplitCandidate> apply_splits(std::vector<SplitCandidate>& candidates) {
    std::vector<SplitCandidate> children(2 * candidates.size());
    size_t row_count = 0;
    for (const SplitCandidate& candidate : candidates) row_count += candidate.rows.size();
    parallel_for(context_, candidates.size(), compute_grain(16 * row_count / candidates.size()),
                 [&](Chunk chunk) {
                   Index* const scratch = scratch_rows_.get(chunk, rows_.size()).data();
                   for (size_t i = chunk.begin; i < chunk.end; ++i)
                     partition_rows(candidates[i], &children[2 * i], scratch);
                 });
    SegmentTasks(candidates, SIZE_MAX).run(context_, [&](SegmentTask task, size_t, Chunk chunk) {
      RankedEntry* const scratch = scratch_entries_.get(chunk, rows_.size()).data();
      const bool* const goes_left = goes_left_.data();
      std::vector<ColumnSegment>& left = children[2 * task.candidate_index].segments;
      std::vector<ColumnSegment>& right = children[2 * task.candidate_index + 1].segments;
      for (size_t index = task.begin; index < task.end; ++index) {
        const ColumnSegment segment = candidates[task.candidate_index].segments[index];
        const auto left_count =
            Index(partition_stably(std::span(segment.entries, segment.size), scratch,
                                   [=](RankedEntry entry) { return goes_left[entry.row]; }));
        if (!left.empty()) left[index] = {segment.entries, left_count, segment.column};
        if (!right.empty())
          right[index] = {segment.entries + left_count, segment.size - left_count, segment.column};
      }
    });
    for (SplitCandidate& child : children) append_node(child);
    for (size_t i = 0; i < candidates.size(); ++i) {
      tree_.nodes[candidates[i].node].left = children[2 * i].node;
      tree_.nodes[candidates[i].node].right = children[2 * i + 1].node;
    }
    return children;
  }

  Context& context_;
  const linalg::Input& input_;
  const TreeTargets& targets_;
  const TreeOptions& options_;
  Array<bool> goes_left_;
  Splitter splitter_;
  std::vector<Index> rows_;
  PerWorker<Array<RankedEntry>> scratch_entries_;
  PerWorker<Array<Index>> scratch_rows_;
  Tree tree_;
};

}  // namespace

Tree build_tree(Context& context, const linalg::Input& input, const TreeTargets& targets,
                const TreeOptions& options) {
  return TreeBuilder(context, input, targets, options).build();
}

}  // namespace nearfield::supervised
