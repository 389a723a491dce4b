#include "text/row_sharing.hpp"

#include "text/key_map.hpp"

namespace nearfield::text {

RowSharing::RowSharing(size_t feature_count, std::span<const Index> initial_rows)
    : initial_rows_(initial_rows), usages_(feature_count, {}) {
  for (size_t feature = 0; feature < initial_rows.size(); ++feature) {
    if (initial_rows[feature] != kNone) {
      usages_[feature].signature = Random(0, initial_rows[feature]).next_bits();
    }
  }
}

void RowSharing::record_bag(std::span<const Index> bag) {
  const std::uint64_t bag_signature = Random(1, ++bag_count_).next_bits();
  const auto bag_id = static_cast<std::uint32_t>(bag_count_);
  for (const Index feature : bag) {
    FeatureUsage& usage = usages_[feature];
    usage = {usage.signature + bag_signature, usage.bag_count + (usage.last_bag != bag_id), bag_id};
  }
}

void RowSharing::assign_rows(Context& context) {
  constexpr size_t kPrefetchDistance = 32;
  const size_t feature_count = usages_.size();
  terms_ = Array<Term>(feature_count, {kNone, 0});
  std::vector<Index> used_features;
  for (size_t feature = 0; feature < feature_count; ++feature) {
    if (usages_[feature].signature != 0) used_features.push_back(static_cast<Index>(feature));
  }
  KeyMap signature_rows;  // row of each signature, plus one
  for (size_t i = 0; i < used_features.size(); ++i) {
    if (i + kPrefetchDistance < used_features.size()) {
      signature_rows.prefetch_slot(usages_[used_features[i + kPrefetchDistance]].signature);
    }
    const Index feature = used_features[i];
    std::int64_t& row = signature_rows[usages_[feature].signature];
    if (row == 0) {
      rows_.push_back({feature, usages_[feature].bag_count});
      row = std::ssize(rows_);
    }
    terms_[feature].row = static_cast<Index>(row - 1);
    terms_[rows_[row - 1].first_feature].weight += 1;
    if (i % 65536 == 0) context.progress.poll();
  }
  usages_ = {};
}

void RowSharing::append_terms(std::span<const Index> bag, std::vector<Term>& terms) const {
  const float feature_weight = 1.0f / bag.size();
  size_t term_count = terms.size();
  terms.resize(term_count + bag.size());
  for (const Index feature : bag) {
    terms[term_count] = {terms_[feature].row, terms_[feature].weight * feature_weight};
    term_count += terms_[feature].weight > 0;
  }
  terms.resize(term_count);
}

Array<Index> RowSharing::get_initial_rows() const {
  Array<Index> initial_rows(rows_.size());
  std::ranges::transform(rows_, initial_rows.begin(), [&](Row row) {
    return size_t(row.first_feature) < initial_rows_.size() ? initial_rows_[row.first_feature]
                                                            : kNone;
  });
  return initial_rows;
}

Array<Index> RowSharing::get_feature_rows() const {
  Array<Index> feature_rows(terms_.size());
  std::transform(terms_.begin(), terms_.end(), feature_rows.begin(),
                 [](Term term) { return term.row; });
  return feature_rows;
}

}  // namespace nearfield::text
