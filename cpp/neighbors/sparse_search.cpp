#include "neighbors/sparse_search.hpp"

#include <cmath>
#include <numeric>

#include "neighbors/exact.hpp"
#include "neighbors/sparse_candidates.hpp"
#include "neighbors/sparse_space.hpp"
#include "neighbors/visited.hpp"

namespace nearfield::neighbors {
namespace {

// The cost of reading one posting, in the units of ScanCosts.
constexpr double kPostingCost = 4;

// Only about this many postings of a column become candidates, however many it has.
constexpr size_t kMaxSharedPostingCount = 100;

// Scores up to `surplus_count` candidates besides the k neighbors and the query itself. The other
// limits follow, at about the lowest cost for each recall on TF-IDF rows.
QueryBudget make_budget(ScanCosts costs, size_t k, double surplus_count) {
  const auto effort = static_cast<float>(std::sqrt(surplus_count / 100));
  return {.min_candidate_count = k + 1,
          .max_candidate_count = k + 1 + static_cast<size_t>(surplus_count),
          .max_posting_count = static_cast<size_t>(1.6 * costs.random_access * surplus_count),
          .min_impact_ratio = 0.35f / effort,
          .margin_ratio = 0.45f * effort};
}

double get_initial_surplus_count(size_t k) { return 32 + 0.25 * static_cast<double>(k); }

// Returns a low estimate of the factor by which surplus_count must grow to divide the miss rate by
// `miss_ratio`.
double estimate_min_growth(double miss_ratio) { return std::pow(std::max(miss_ratio, 1.0), 0.4); }

double estimate_cost(ScanCosts costs, size_t posting_count, size_t candidate_count) {
  return kPostingCost * posting_count + costs.random_access * candidate_count;
}

double estimate_exact_query_cost(size_t point_count, ScanCosts costs) {
  return costs.sequential * point_count / kLanes;
}

// Of the points that have no column in common with a query, the shortest are the nearest.
std::vector<Index> find_shortest_points(const SparsePoints& points, size_t point_count) {
  std::vector<Index> shortest_points(point_count);
  const auto get_key = [&](Index point) { return make_key(points.lengths[point], point); };
  std::ranges::partial_sort_copy(make_identity_permutation(points.lengths.size()), shortest_points,
                                 {}, get_key, get_key);
  return shortest_points;
}

// Groups the points by the column that is likely to supply most of their candidates. The queries of
// a block then share postings and candidates.
Array<Index> order_by_main_column(Context& context, const SparsePoints& points) {
  const SparseView rows = points.rows.view();
  // A matrix with one entry per point, whose transpose lists the points of each main column.
  Sparse main_entries{Array<Offset>(rows.rows() + 1), Array<Index>(rows.rows()),
                      Array<float>(rows.rows(), 0.0f)};
  std::iota(main_entries.offsets.begin(), main_entries.offsets.end(), 0);
  parallel_for(context, rows.rows(), rows.compute_row_grain(1 << 16), [&](Chunk chunk) {
    for (size_t point = chunk.begin; point < chunk.end; ++point) {
      std::pair<float, Index> main_column{};
      for (Offset entry = rows.offsets[point]; entry < rows.offsets[point + 1]; ++entry) {
        const Index column = rows.indices[entry];
        const size_t count =
            std::min(points.postings.get_edges(column).size(), kMaxSharedPostingCount);
        const float value = rows.values[entry];
        main_column = std::max(main_column, {value * value * count, column});
      }
      main_entries.indices[point] = main_column.second;
    }
  });
  Array<Index> order = make_identity_permutation(rows.rows());
  const structures::EdgeLists groups = structures::collect_incoming_edges(
      context, main_entries.view(), order,
      make_identity_permutation(points.postings.offsets.size() - 1));
  std::ranges::transform(groups.edges, order.begin(), &structures::Edge::vertex);
  return order;
}

class ImpactSearch {
 public:
  struct Result {
    NeighborLists lists;
    double query_cost;  // the mean
  };

  ImpactSearch(Context& context, const SparseSpace& space, size_t k)
      : context_(context),
        space_(space),
        k_(k),
        postings_(sort_postings_by_impact(context, space.points().postings)),
        shortest_points_(find_shortest_points(space.points(), k + 1)) {}

  // List i belongs to queries[i].
  Result search_sample(std::span<const Index> queries, QueryBudget budget) const {
    return search_queries(queries, make_identity_permutation(queries.size()), budget, {});
  }

  // List i belongs to point i.
  NeighborLists search_all_points(QueryBudget budget) const {
    const Array<Index> order = order_by_main_column(context_, space_.points());
    return search_queries(order, order, budget, kSearchStage).lists;
  }

 private:
  struct Worker : Searcher {
    Worker(const Space& space, size_t k, QueryBudget budget)
        : Searcher(space, space, k),
          scratch(space.size(), budget),
          lane_candidates(budget.max_candidate_count, kLanes),
          candidate_set(space.size()) {}

    CandidateScratch scratch;
    // One column per query. Scanning by rows fills all lanes of top_k at the same rate, which
    // minimizes its merges.
    Matrix<Index> lane_candidates;
    VisitedSet candidate_set;
  };

  // List list_indices[i] belongs to queries[i]. Reports progress if `stage` is not empty.
  Result search_queries(std::span<const Index> queries, std::span<const Index> list_indices,
                        QueryBudget budget, std::string_view stage) const {
    NeighborLists lists(queries.size(), k_);
    PerWorker<Worker> workers(context_);
    const double total_cost = parallel_sum(context_, queries.size(), kLanes, [&](Chunk chunk) {
      if (chunk.worker == 0 && !stage.empty())
        context_.progress.report(stage, static_cast<double>(chunk.begin) / queries.size());
      Worker& worker = workers.get(chunk, space_, k_, budget);
      const double cost =
          search_block(queries.subspan(chunk.begin, chunk.end - chunk.begin), worker);
      for (size_t i = chunk.begin; i < chunk.end; ++i) {
        for (size_t rank = 0; rank < k_; ++rank)
          lists.at(list_indices[i], rank) = worker.top_k.at(rank, i - chunk.begin);
      }
      return cost;
    });
    return {std::move(lists), total_cost / static_cast<double>(queries.size())};
  }

  // Leaves the lists of up to kLanes `queries` in worker.top_k, and returns the estimated cost.
  double search_block(std::span<const Index> queries, Worker& worker) const {
    size_t posting_count = 0;
    std::ranges::fill(worker.lane_candidates.values, shortest_points_[0]);
    for (size_t lane = 0; lane < queries.size(); ++lane) {
      const Candidates candidates =
          find_candidates(space_.points().rows.view(), postings_, queries[lane], worker.scratch);
      posting_count += candidates.posting_count;
      for (size_t i = 0; i < candidates.points.size(); ++i)
        worker.lane_candidates[i][lane] = candidates.points[i];
    }
    worker.candidate_set.add(worker.lane_candidates.values);
    // These fill the list of a query that has fewer than k candidates.
    worker.candidate_set.add(shortest_points_);
    const std::span<const Index> points = worker.candidate_set.take_new();
    worker.scanner->load(queries);
    worker.top_k.reset();
    worker.scanner->scan(points, worker.top_k);
    worker.top_k.merge();
    worker.candidate_set.clear();
    return estimate_cost(space_.costs(), posting_count, points.size());
  }

  Context& context_;
  const SparseSpace& space_;
  size_t k_;
  structures::EdgeLists postings_;
  std::vector<Index> shortest_points_;
};

}  // namespace

bool prefers_impact_search(size_t point_count, ScanCosts costs, const SearchOptions& options) {
  if (!costs.is_text_like || options.target_recall >= 1) return false;
  const double max_miss_rate = 1 - options.target_recall;
  // The recall sample grows as k * max_miss_rate falls, and must be a small fraction of the points.
  if (point_count < std::min(1000 / (options.k * max_miss_rate), 100'000.0)) return false;
  // The initial budget misses about a tenth of the neighbors.
  const double surplus_count =
      get_initial_surplus_count(options.k) * estimate_min_growth(0.1 / max_miss_rate);
  const QueryBudget budget = make_budget(costs, options.k, surplus_count);
  // The mean query reads about a sixth of max_posting_count.
  return estimate_cost(costs, budget.max_posting_count / 6, budget.max_candidate_count) <
         estimate_exact_query_cost(point_count, costs);
}

std::optional<SearchResult> search_by_impact(Context& context, const Space& space,
                                             const RecallSample& sample,
                                             const SearchOptions& options) {
  const ImpactSearch search(context, static_cast<const SparseSpace&>(space), options.k);
  const Array<Index> sample_indices = make_identity_permutation(sample.points().size());
  const double exact_cost = estimate_exact_query_cost(space.size(), space.costs());
  double surplus_count = get_initial_surplus_count(options.k);
  while (estimate_cost(space.costs(), 0, static_cast<size_t>(surplus_count)) < exact_cost) {
    const QueryBudget budget = make_budget(space.costs(), options.k, surplus_count);
    const auto [sample_lists, query_cost] = search.search_sample(sample.points(), budget);
    const Recall recall = sample.compute_recall(sample_lists, sample_indices);
    const double miss_ratio =
        (1 - recall.mean + recall.standard_error) / (1 - options.target_recall);
    const double min_growth = estimate_min_growth(miss_ratio);
    if (query_cost * min_growth > exact_cost) break;
    if (miss_ratio <= 1) {
      NeighborLists lists = search.search_all_points(budget);
      // The queries of a block share their candidates, so the sample's lists may have changed.
      const double final_recall = sample.compute_recall(lists, sample.points()).mean;
      if (final_recall >= options.target_recall)
        return SearchResult{std::move(lists), final_recall};
    }
    surplus_count *= std::max(min_growth, 1.15);
  }
  return {};
}

}  // namespace nearfield::neighbors
