// The interface through which a search accesses the points and their metric.
#pragma once

#include <memory>

#include "neighbors/kd_tree.hpp"

namespace nearfield::neighbors {

struct ByteCodes;

inline constexpr std::string_view kSearchStage = "neighbors";

// Scores a block of queries; each thread has its own. A score is an increasing function of the
// distance, and has the same bits for (a, b) as for (b, a).
class Scanner {
 public:
  virtual ~Scanner() = default;

  // Loads up to kLanes queries, one per lane.
  virtual void load(std::span<const Index> queries) = 0;

  // Pushes to each lane every candidate below its worst score, except the lane's query itself.
  virtual void scan(std::span<const Index> candidates, TopKSelector& top_k) = 0;

  // scan() for consecutive points. After load(), the ranges must be contiguous from point 0.
  virtual void scan_sequential(std::span<const Index> points, TopKSelector& top_k) {
    scan(points, top_k);
  }
};

// The cost model that selects between exact and approximate search.
struct ScanCosts {
  double sequential, random_access;  // estimated cycles per candidate for one block
  double typical_candidate_count;    // that NN-descent scans per block on such data
  bool has_kd_tree = false;          // if true, the exact search is the fastest
  bool is_text_like = false;         // sparse, and suited to search_by_impact()
};

class Space {
 public:
  Space(std::span<const Index> order, ScanCosts costs) : order_(make_copy(order)), costs_(costs) {}
  virtual ~Space() = default;

  size_t size() const { return order_.size(); }
  Index row(size_t point) const { return order_[point]; }
  std::span<const Index> order() const { return order_; }
  ScanCosts costs() const { return costs_; }

  // `queries` is this space, or a space of query rows in the same format.
  virtual std::unique_ptr<Scanner> make_scanner(const Space& queries) const = 0;

  // Null unless costs().has_kd_tree. A dense space has either quantized points or byte codes.
  virtual const KdTree* kd_tree() const { return nullptr; }
  virtual const QuantizedPoints* quantized_points() const { return nullptr; }
  virtual const ByteCodes* byte_codes() const { return nullptr; }

  // A query's scores below min_reliable_score() have lost precision, and compute_precise_score()
  // recomputes them in float64.
  virtual float min_reliable_score(size_t /*query*/) const { return 0; }
  virtual double compute_precise_score(const Space& /*queries*/, size_t /*query*/,
                                       size_t /*point*/) const {
    return 0;
  }

 private:
  Array<Index> order_;
  ScanCosts costs_;
};

// The k nearest points of each query, nearest first. The layout is that of TopKSelector: blocks of
// kLanes queries, in rank-major order.
class NeighborLists {
 public:
  NeighborLists() = default;
  NeighborLists(size_t query_count, size_t k)
      : query_count_(query_count), k_(k), blocks_(ceil_div(query_count, kLanes), k * kLanes) {}

  size_t query_count() const { return query_count_; }
  size_t k() const { return k_; }
  size_t block_count() const { return blocks_.rows; }

  Key at(size_t query, size_t rank) const {
    return blocks_[query / kLanes][rank * kLanes + query % kLanes];
  }
  Key& at(size_t query, size_t rank) {
    return blocks_[query / kLanes][rank * kLanes + query % kLanes];
  }
  void store_block(size_t block, const TopKSelector& top_k) {
    std::copy_n(top_k.rows(), blocks_.columns, blocks_[block]);
  }
  const Key* block(size_t block) const { return blocks_[block]; }

 private:
  size_t query_count_ = 0, k_ = 0;
  Matrix<Key> blocks_;
};

}  // namespace nearfield::neighbors
