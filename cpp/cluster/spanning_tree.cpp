#include "cluster/spanning_tree.hpp"

#include "neighbors/exact.hpp"
#include "neighbors/rerank.hpp"
#include "structures/disjoint_sets.hpp"

namespace nearfield::cluster {
namespace {

using namespace neighbors;

// With a k-d tree, repeated searches are cheap, so shorter neighbor lists suffice.
constexpr size_t kListSize = 12, kKdTreeListSize = 4;

// Prunes k-d tree nodes that tie with the best edge up to rounding: they may contain many
// duplicates.
constexpr float kPruningFactor = 1 - 0x1p-19f;

// Float64 scores replace an edge only if another can be shorter by this factor (1.5e-5 of a
// Euclidean length). Without the tolerance, ties between duplicates would take quadratic time.
constexpr double kImprovementFactor = 1 - 0x1p-15;

// The highest float32 score of an edge that can replace an edge with the float32 `score`.
double get_search_limit(const ErrorBound& bound, float score) {
  return bound.get_upper_bound(kImprovementFactor * bound.get_upper_bound(score));
}

// Each point lists all points within its radius that were outside its component at its last search.
// The first of those that is still outside gives the point's shortest outgoing edge. If none is,
// the point searches again only if a point beyond its radius could improve its component's best
// edge.
class BoruvkaForest {
 public:
  BoruvkaForest(Context& context, const Space& space, const SourceRows& rows)
      : context_(context),
        space_(space),
        scorer_(rows, rows),
        lists_(run_exact_search(
            context, space, space, make_identity_permutation(space.size()),
            std::min(space.kd_tree() ? kKdTreeListSize : kListSize, space.size() - 1),
            "spanning tree")),
        radii_(space.size()),
        min_scores_(space.size()),
        sets_(space.size()),
        components_(space.size()) {
    max_error_ = scorer_.get_error_bound(0);
    for (Index point = 0; point < Index(space.size()); ++point) {
      radii_[point] = get_key_score(lists_.at(point, lists_.k() - 1));
      const ErrorBound bound = scorer_.get_error_bound(point);
      max_error_ = {bound.norm, std::max(max_error_.coordinate_error, bound.coordinate_error),
                    std::max(max_error_.relative_error, bound.relative_error),
                    std::max(max_error_.absolute_error, bound.absolute_error),
                    std::min(max_error_.exact_below, bound.exact_below)};
    }
  }

  // Joins each component except the largest to its nearest component.
  void run_round(std::vector<Index>& edges) {
    const auto point_count = static_cast<Index>(space_.size());
    Index largest = sets_.find(0);
    for (Index point = 0; point < point_count; ++point) {
      components_[point] = sets_.find(point);
      if (sets_.size(components_[point]) > sets_.size(largest)) largest = components_[point];
    }
    best_edges_.assign(point_count, {kEmptyKey, -1});
    std::vector<Index> exhausted_points;
    for (Index point = 0; point < point_count; ++point) {
      if (components_[point] != largest && !propose_edge(point)) exhausted_points.push_back(point);
    }
    std::erase_if(exhausted_points, [&](Index point) {
      return radii_[point] >= get_key_score(best_edges_[components_[point]].first);
    });
    space_.kd_tree() ? search_kd_tree(exhausted_points) : search_brute_force(exhausted_points);
    refine_edges(largest);
    for (Index root = 0; root < point_count; ++root) {
      const auto [key, point] = best_edges_[root];
      if (components_[root] != root || root == largest) continue;
      // Edges of equal length can form a cycle, from which any one edge can be dropped.
      if (sets_.unite(point, get_key_index(key)))
        edges.insert(edges.end(), {point, get_key_index(key)});
    }
  }

 private:
  // Updates the component's best edge from the list of `point`. Returns whether the list still
  // contains a point of another component.
  bool propose_edge(Index point) {
    for (size_t rank = 0; rank < lists_.k(); ++rank) {
      const Key key = lists_.at(point, rank);
      if (key == kEmptyKey || get_key_score(key) > radii_[point]) break;
      if (components_[get_key_index(key)] == components_[point]) continue;
      best_edges_[components_[point]] = std::min(best_edges_[components_[point]], {key, point});
      min_scores_[point] = get_key_score(key);
      return true;
    }
    min_scores_[point] = radii_[point];
    return false;
  }

  // The points that may have an edge that is shorter in float64 than their component's edge.
  std::vector<Index> find_ambiguous_points(Index largest) const {
    const auto point_count = static_cast<Index>(space_.size());
    Array<double> limits(space_.size());
    for (Index root = 0; root < point_count; ++root) {
      if (components_[root] != root || root == largest) continue;
      limits[root] = get_search_limit(max_error_, get_key_score(best_edges_[root].first));
    }
    std::vector<Index> points;
    for (Index point = 0; point < point_count; ++point) {
      const Index root = components_[point];
      if (root == largest || min_scores_[point] > limits[root]) continue;
      bool is_ambiguous = radii_[point] <= limits[root];
      for (size_t rank = 0; rank < lists_.k() && !is_ambiguous; ++rank) {
        const Key key = lists_.at(point, rank);
        if (key == kEmptyKey || get_key_score(key) > limits[root]) break;
        is_ambiguous =
            components_[get_key_index(key)] != root && best_edges_[root] != std::pair(key, point);
      }
      if (is_ambiguous) points.push_back(point);
    }
    return points;
  }

  // Replaces each component's edge by the shortest in float64, where rounding may have hidden it.
  void refine_edges(Index largest) {
    const std::vector<Index> ambiguous_points = find_ambiguous_points(largest);
    if (ambiguous_points.empty()) return;
    Array<double> scores(space_.size(), -1.0);  // of each component's edge; -1 until computed
    const auto update_edge = [&](Index point, Index target, double score) {
      const Index root = components_[point];
      if (score >= scores[root]) return;
      scores[root] = score;
      best_edges_[root] = {make_key(static_cast<float>(score), target), point};
    };
    std::vector<Index> pending;
    for (const Index point : ambiguous_points) {
      const Index root = components_[point];
      if (scores[root] < 0)
        scores[root] =
            scorer_.compute_score(best_edges_[root].second, get_key_index(best_edges_[root].first));
      if (scores[root] == 0) continue;
      const double limit =
          scorer_.get_error_bound(point).get_upper_bound(kImprovementFactor * scores[root]);
      for (size_t rank = 0; rank < lists_.k(); ++rank) {
        const Key key = lists_.at(point, rank);
        if (key == kEmptyKey || get_key_score(key) > limit) break;
        if (components_[get_key_index(key)] == root || best_edges_[root] == std::pair(key, point))
          continue;
        update_edge(point, get_key_index(key), scorer_.compute_score(point, get_key_index(key)));
      }
      if (radii_[point] <= limit) pending.push_back(point);
    }
    std::erase_if(pending, [&](Index point) { return scores[components_[point]] == 0; });
    Matrix<Candidate> nearest(pending.size(), 1);
    for (size_t i = 0; i < pending.size(); ++i)
      nearest[i][0] = {kImprovementFactor * scores[components_[pending[i]]], -1, -1};
    search_within_bounds(context_, scorer_, pending, nearest, components_.data());
    for (size_t i = 0; i < pending.size(); ++i) {
      if (nearest[i]->point >= 0) update_edge(pending[i], nearest[i]->point, nearest[i]->score);
    }
  }

  // The score up to which a block must search so that refine_edges need not search it again.
  float widen_limit(std::span<const Index> block, float score) const {
    if (get_search_limit(max_error_, score) <= score) return score;
    double limit = score;
    for (const Index point : block)
      limit = std::max(limit, get_search_limit(scorer_.get_error_bound(point), score));
    return score > 0 ? static_cast<float>(limit) : 0;
  }

  // Splits `points`, which are sorted by component, into runs of at most `max_size` points of one
  // component.
  std::vector<std::span<const Index>> split_runs(std::span<const Index> points,
                                                 size_t max_size) const {
    std::vector<std::span<const Index>> runs;
    for (size_t begin = 0, end = 0; begin < points.size(); begin = end) {
      while (end < points.size() && end - begin < max_size &&
             components_[points[end]] == components_[points[begin]])
        ++end;
      runs.push_back(points.subspan(begin, end - begin));
    }
    return runs;
  }

  // Stores the results of scan() as the lists of `block`. They are complete below the score
  // `radius`.
  template <class Scan>
  void search_block(Searcher& searcher, std::span<const Index> block, float radius,
                    const Scan& scan) {
    searcher.scanner->load(block);
    searcher.top_k.reset();
    scan();
    searcher.top_k.merge();
    for (size_t lane = 0; lane < block.size(); ++lane) {
      for (size_t rank = 0; rank < lists_.k(); ++rank) {
        lists_.at(block[lane], rank) = searcher.top_k.at(rank, lane);
      }
      radii_[block[lane]] = std::min(radius, searcher.top_k.worst_score(lane));
    }
  }

  void search_brute_force(std::vector<Index>& points) {
    // With the points sorted by component, the complement of a component is two contiguous ranges.
    Array<Index> order = make_identity_permutation(space_.size());
    const auto get_component = [&](Index point) { return components_[point]; };
    std::ranges::stable_sort(order, {}, get_component);
    std::ranges::stable_sort(points, {}, get_component);
    const auto blocks = split_runs(points, kLanes);
    PerWorker<Searcher> searchers(context_);
    parallel_for(context_, blocks.size(), 1, [&](Chunk chunk) {
      Searcher& searcher = searchers.get(chunk, space_, space_, lists_.k());
      const std::span<const Index> block = blocks[chunk.index];
      const Index* const component_begin =
          std::ranges::lower_bound(order, get_component(block[0]), {}, get_component);
      const Index* const component_end =
          std::ranges::upper_bound(order, get_component(block[0]), {}, get_component);
      search_block(searcher, block, get_key_score(kEmptyKey), [&] {
        searcher.scanner->scan({order.begin(), component_begin}, searcher.top_k);
        searcher.scanner->scan({component_end, order.end()}, searcher.top_k);
      });
    });
    for (const Index point : points) propose_edge(point);
  }

  // A component's blocks are searched sequentially, each bounded by the best edge so far.
  void search_kd_tree(std::vector<Index>& points) {
    const KdTree& tree = *space_.kd_tree();
    const Array<Index> node_components = tree.find_common_labels(components_.data());
    std::ranges::stable_sort(points, {}, [&](Index point) { return components_[point]; });
    const auto groups = split_runs(points, points.size());
    PerWorker<Searcher> searchers(context_);
    parallel_for(context_, groups.size(), 1 + groups.size() / 256, [&](Chunk chunk) {
      Searcher& searcher = searchers.get(chunk, space_, space_, lists_.k());
      std::vector<Index> outside_points;
      for (size_t group = chunk.begin; group < chunk.end; ++group) {
        const Index component = components_[groups[group][0]];
        const auto is_inside = [&](KdTree::Node node) {
          return node_components[node] == component;
        };
        const auto scan = [&](std::span<const Index> leaf) {
          outside_points.assign(leaf.begin(), leaf.end());
          std::erase_if(outside_points,
                        [&](Index point) { return components_[point] == component; });
          searcher.scanner->scan(outside_points, searcher.top_k);
          searcher.top_k.merge();
        };
        for (const std::span<const Index> block : split_runs(groups[group], kLanes)) {
          const float radius = widen_limit(block, get_key_score(best_edges_[component].first));
          search_block(searcher, block, radius, [&] {
            tree.search(*space_.quantized_points(), block, searcher.top_k, kPruningFactor * radius,
                        is_inside, scan);
          });
          for (const Index point : block) propose_edge(point);
          context_.checkpoint(chunk.worker);
        }
      }
    });
  }

  Context& context_;
  const Space& space_;
  Float64Scorer scorer_;
  NeighborLists lists_;
  Array<float> radii_;
  Array<float> min_scores_;  // for each point, a lower bound on its edges to other components
  ErrorBound max_error_;     // valid for every point
  structures::DisjointSets sets_;
  Array<Index> components_;
  std::vector<std::pair<Key, Index>> best_edges_;  // per component, an outgoing edge and its source
};

}  // namespace

Matrix<Index> build_spanning_tree(Context& context, const Input& input, Metric metric) {
  const auto owned_points = make_points(context, input, metric);
  const Points& points = *owned_points;
  std::unique_ptr<Space> space =
      points.make_space(context, make_identity_permutation(points.size()));
  // Every round reads all lists, which is much faster if nearby points are adjacent in memory.
  if (space->kd_tree()) space = points.make_space(context, space->kd_tree()->order());
  const SourceRows rows(input, points, *space);
  BoruvkaForest forest(context, *space, rows);
  std::vector<Index> edges;
  while (edges.size() < 2 * (points.size() - 1)) forest.run_round(edges);
  context.progress.report("spanning tree", 1);
  Matrix<Index> tree(points.size() - 1, 2);
  std::ranges::transform(edges, tree[0], [&](Index point) { return space->row(point); });
  return tree;
}

}  // namespace nearfield::cluster
