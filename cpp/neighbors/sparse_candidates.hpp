// Candidate generation from impact-ordered postings, also known as score-at-a-time retrieval.
//
// The impact of a posting is the magnitude of its product with the query's entry. In text, the
// postings with the highest impacts are a small fraction of all, and decide most of the ranking.
#pragma once

#include "base/dispatch.hpp"
#include "structures/sparse_graph.hpp"

namespace nearfield::neighbors {

// Returns a copy of `postings` with each column in descending order of weight magnitude.
structures::EdgeLists sort_postings_by_impact(Context& context,
                                              const structures::EdgeLists& postings);

// Limits the work of one query. The two ratios spend less on the queries whose nearest points stand
// out.
struct QueryBudget {
  size_t min_candidate_count;  // if that many points have a positive sum; positive
  size_t max_candidate_count;
  size_t max_posting_count;
  // Reading stops below this fraction of the impact at 4 * min_candidate_count postings, which is
  // a proxy for the dot product of the last neighbor.
  float min_impact_ratio;
  // A candidate's sum may be below the min_candidate_count largest by this fraction of the most
  // that the unread postings could add.
  float margin_ratio;
};

// Per-thread scratch space. The result of a query does not depend on earlier queries.
struct CandidateScratch {
  // The unread postings of one of the query's columns.
  struct Cursor {
    float impact;  // of the first unread posting
    float query_value;
    std::span<const structures::Edge> postings;
  };

  CandidateScratch(size_t point_count, QueryBudget budget)
      : budget(budget),
        partial_sums(point_count, 0),
        points(budget.max_posting_count + kLanes),
        values(points.size()) {}

  QueryBudget budget;
  std::vector<Cursor> cursors;
  // Per point, and zero between queries. Fixed point fits twice as many points in the cache.
  Array<std::int16_t> partial_sums;
  // Per posting read, its point and its product, which the point's partial sum then replaces.
  Array<Index> points;
  Array<std::int32_t> values;
};

struct Candidates {
  std::span<const Index> points;  // valid until the scratch space is reused; may include the query
  size_t posting_count;           // read to find them
};

// Returns the points with the largest positive partial dot products with row `query`. `postings` is
// the inverted index of `rows`, from sort_postings_by_impact().
extern const Kernel<Candidates(SparseView rows, const structures::EdgeLists& postings, Index query,
                               CandidateScratch& scratch)>
    find_candidates;

}  // namespace nearfield::neighbors
