// The assignment of features to rows of the input table.
//
// Features that occur in exactly the same bags always receive the same updates, so they share one
// row. This includes all n-grams that are unique to one word or one example. A feature that never
// occurs has no row.
#pragma once

#include "base/parallel.hpp"
#include "text/features.hpp"

namespace nearfield::text {

class RowSharing {
 public:
  // For a prefix of the features, `initial_rows` holds the row in the initial model, or kNone. A
  // feature with an initial row is assigned a row even if it never occurs.
  RowSharing(size_t feature_count, std::span<const Index> initial_rows);

  // Call record_bag() for every bag, and then assign_rows() once.
  void record_bag(std::span<const Index> bag);
  void assign_rows(Context& context);

  // Appends the terms whose sum is the mean of the bag's features.
  void append_terms(std::span<const Index> bag, std::vector<Term>& terms) const;

  struct Row {
    Index first_feature;
    std::uint32_t bag_count;  // number of bags that contain the row
  };
  std::span<const Row> rows() const { return rows_; }
  Array<Index> get_initial_rows() const;  // of each row, or kNone
  Array<Index> get_feature_rows() const;  // of each feature, or kNone

 private:
  struct FeatureUsage {
    std::uint64_t signature;  // sum over all occurrences of a random value per bag
    std::uint32_t bag_count, last_bag;
  };

  std::span<const Index> initial_rows_;
  Array<FeatureUsage> usages_;  // one per feature
  std::uint64_t bag_count_ = 0;
  // The weight of a row's first feature is the row's feature count. Its other features have weight
  // 0.
  Array<Term> terms_;
  std::vector<Row> rows_;
};

}  // namespace nearfield::text
