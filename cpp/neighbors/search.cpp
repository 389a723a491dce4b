#include "neighbors/search.hpp"

#include <cmath>
#include <functional>

#include "base/random.hpp"
#include "neighbors/exact.hpp"
#include "neighbors/nn_descent.hpp"
#include "neighbors/projection_tree.hpp"
#include "neighbors/recall.hpp"
#include "neighbors/sparse_search.hpp"

namespace nearfield::neighbors {
namespace {

enum Stream : std::uint64_t { kTreeStream = 1, kSampleStream };

constexpr size_t kExtraTreeCount = 3;

// Lists grow to at most max(kMaxListSize, k) entries, because each entry takes 8 bytes per point.
constexpr size_t kMaxListSize = 128;

SearchParameters get_initial_parameters(size_t k) {
  const size_t list_size = std::max<size_t>(k, 16);
  return {.list_size = list_size,
          .beam_width = std::max<size_t>(k / 2, 16),
          .forward_degree = 16,
          .reverse_degree = 16};
}

// Lists that start from a graph are accurate at once, so more forward links are worth expanding,
// and a narrower beam with fewer reverse links reaches the same recall.
SearchParameters get_widening_parameters(size_t k) {
  return {.list_size = std::max<size_t>(k, 16),
          .beam_width = std::max<size_t>(k / 3, 16),
          .forward_degree = 32,
          .reverse_degree = 8};
}

// Returns parameters that should divide the miss rate by `factor`. Values at their maximum stay.
SearchParameters increase_parameters(const SearchParameters& parameters, double factor,
                                     size_t point_count) {
  const double growth = std::clamp(std::pow(factor, 0.3), 1.25, 2.0);
  const auto scale_up = [](size_t value, double multiplier, size_t max_value) {
    return std::max(value,
                    std::min(round_up(static_cast<size_t>(value * multiplier), 8), max_value));
  };
  const size_t max_list_size =
      std::max(parameters.list_size, std::min(kMaxListSize, point_count - 1));
  const size_t beam_width = scale_up(parameters.beam_width, growth, max_list_size);
  // A larger list_size restarts every block, so it includes a margin for the next increase.
  const size_t list_size = beam_width > parameters.list_size
                               ? scale_up(beam_width, 1.5, max_list_size)
                               : parameters.list_size;
  return {.list_size = list_size,
          .beam_width = beam_width,
          .forward_degree =
              scale_up(parameters.forward_degree, growth, std::min(beam_width, kMaxListSize / 2)),
          .reverse_degree = scale_up(parameters.reverse_degree, growth, kMaxListSize / 2)};
}

RecallSample draw_sample(Context& context, const Space& space, const SearchOptions& options) {
  return {context, space, options.k, options.target_recall, Random(options.seed, kSampleStream)};
}

// Iterates until `sample` reaches the target recall. Returns nullopt if the exact search is faster.
// Calls `reseed`, if present, at most once: when the recall is far from the target or stalls.
std::optional<SearchResult> iterate_to_target(NnDescent& descent, const Space& space,
                                              const RecallSample& sample,
                                              SearchParameters parameters,
                                              const SearchOptions& options,
                                              std::function<void()> reseed = {}) {
  const double max_miss_rate = 1 - options.target_recall;
  const double exact_cost = space.costs().sequential * space.size() * descent.lists().block_count();
  double total_cost = 0, previous_miss_rate = 1;
  while (true) {
    const double cost = descent.run_iteration(parameters) * space.costs().random_access;
    const Recall recall = sample.compute_recall(descent.lists(), sample.points());
    const double miss_rate = 1 - recall.mean + recall.standard_error;
    if (miss_rate <= max_miss_rate) return SearchResult{descent.release_lists(), recall.mean};

    total_cost += cost;
    const bool has_stalled = miss_rate > 0.6 * previous_miss_rate;
    if (reseed && (has_stalled || miss_rate > 10 * max_miss_rate)) {
      std::exchange(reseed, nullptr)();
      previous_miss_rate = 1;
      continue;
    }

    // On difficult data, halving the miss rate costs about 50% of the total cost so far.
    if (total_cost * (std::pow(miss_rate / max_miss_rate, 0.45) - 1) > exact_cost ||
        total_cost > exact_cost)
      return {};

    // An iteration with the same parameters rarely removes more than two thirds of the misses.
    if (has_stalled || miss_rate > 3 * max_miss_rate) {
      const SearchParameters previous_parameters = std::exchange(
          parameters, increase_parameters(parameters, miss_rate / max_miss_rate, space.size()));
      if (parameters == previous_parameters && miss_rate > 0.9 * previous_miss_rate) return {};
    }
    previous_miss_rate = miss_rate;
  }
}

Forest build_trees(Context& context, const Points& points, const SearchOptions& options,
                   size_t extra_tree_count) {
  const ScanCosts costs = points.costs();
  if (prefers_exact(points.size(), costs, options) ||
      prefers_impact_search(points.size(), costs, options))
    return {make_identity_permutation(points.size()), {}};
  const Matrix<float> sketch = points.compute_sketch(context, Random(options.seed));
  Random random(options.seed, kTreeStream);
  Forest forest;
  // The first tree defines the blocks and needs compact leaves. The other trees need diversity.
  forest.order =
      build_projection_tree(context, sketch, {.power_iterations = 3}, random.next_bits());
  const Array<Index> inverse_order = invert_permutation(forest.order);
  const TreeOptions extra_tree_options{.power_iterations = 1, .unsorted_count = sketch.rows / 256};
  for (size_t tree = 0; tree < extra_tree_count; ++tree) {
    forest.trees.push_back(
        build_projection_tree(context, sketch, extra_tree_options, random.next_bits()));
    for (Index& point : forest.trees.back()) point = inverse_order[point];
  }
  return forest;
}

// Converts `edges` from input rows to points. An edge that is out of range becomes a self-loop.
Matrix<Index> renumber_edges(Context& context, const Space& space, MatrixView<const Index> edges) {
  Array<Index> inverse_order(space.size());
  for (size_t point = 0; point < space.size(); ++point)
    inverse_order[space.row(point)] = static_cast<Index>(point);
  Matrix<Index> point_edges(edges.rows, edges.columns);
  parallel_for(context, edges.rows, compute_grain(edges.columns), [&](Chunk chunk) {
    for (size_t row = chunk.begin; row < chunk.end; ++row) {
      std::transform(
          edges[row], edges[row + 1], point_edges[inverse_order[row]], [&](Index target) {
            return inverse_order[static_cast<size_t>(target) < edges.rows ? target : row];
          });
    }
  });
  return point_edges;
}

}  // namespace

bool prefers_exact(size_t point_count, ScanCosts costs, const SearchOptions& options) {
  const double candidate_count =
      costs.typical_candidate_count + 15 * static_cast<double>(options.k);
  return options.target_recall >= 1 || costs.has_kd_tree ||
         static_cast<double>(point_count) * costs.sequential <
             candidate_count * costs.random_access;
}

Forest build_forest(Context& context, const Points& points, const SearchOptions& options) {
  return build_trees(context, points, options, kExtraTreeCount);
}

Array<Index> order_points(Context& context, const Points& points, const SearchOptions& options) {
  return build_trees(context, points, options, 0).order;
}

std::optional<SearchResult> search_approximately(Context& context, const Space& space,
                                                 const Forest& forest,
                                                 const SearchOptions& options) {
  if (prefers_impact_search(space.size(), space.costs(), options))
    return search_by_impact(context, space, draw_sample(context, space, options), options);
  if (forest.trees.empty() || prefers_exact(space.size(), space.costs(), options)) return {};
  const RecallSample sample = draw_sample(context, space, options);
  const SearchParameters parameters = get_initial_parameters(options.k);
  NnDescent descent(context, space, forest.trees, parameters.list_size);
  return iterate_to_target(descent, space, sample, parameters, options);
}

std::optional<SearchResult> search_from_edges(Context& context, const Points& points,
                                              const Space& space, MatrixView<const Index> edges,
                                              const SearchOptions& options) {
  if (prefers_impact_search(space.size(), space.costs(), options))
    return search_by_impact(context, space, draw_sample(context, space, options), options);
  if (prefers_exact(space.size(), space.costs(), options)) return {};
  const RecallSample sample = draw_sample(context, space, options);
  const SearchParameters parameters = get_widening_parameters(options.k);
  NnDescent descent(context, space, renumber_edges(context, space, edges), parameters.list_size);
  // No iteration leaves a connected component, and the leaves of other trees join the components.
  const auto reseed = [&] { descent.scan_trees(build_forest(context, points, options).trees); };
  return iterate_to_target(descent, space, sample, parameters, options, reseed);
}

SearchResult search_neighbors(Context& context, const Space& space, const Forest& forest,
                              const SearchOptions& options) {
  if (auto result = search_approximately(context, space, forest, options))
    return std::move(*result);
  return {run_exact_search(context, space, space, make_identity_permutation(space.size()),
                           options.k, kSearchStage),
          {}};
}

}  // namespace nearfield::neighbors
