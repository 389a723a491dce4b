#include "supervised/splits.hpp"

#include <cmath>

namespace nearfield::supervised {
namespace {

double compute_x_log_x(double x) { return x > 0 ? x * std::log2(x) : 0; }

// An accumulator contains the rows on one side of a split. The rows on the other side, the rest of
// the node, are never read. compute_gain() takes the weights of both sides.

class GiniAccumulator {
 public:
  GiniAccumulator(const NodeStatistics& node, const Index* labels, double* counts)
      : node_(node), labels_(labels), totals_(node.value.data()), counts_(counts) {
    for (const Index label : node.present_classes) node_squares_ += totals_[label] * totals_[label];
    parent_term_ = node_squares_ / node.weight;
  }
  void reset() {
    for (const Index label : node_.present_classes) counts_[label] = 0;
    side_squares_ = 0, rest_squares_ = node_squares_;
  }
  void add(Index row, double weight) {
    const Index label = labels_[row];
    const double increase = weight * (2 * counts_[label] + weight);
    side_squares_ += increase;
    rest_squares_ += increase - 2 * weight * totals_[label];
    counts_[label] += weight;
  }
  double compute_gain(double side_weight, double rest_weight) const {
    // The bound limits the rounding error when `rest_weight` is close to zero.
    return (side_squares_ * rest_weight +
            std::min(rest_squares_, rest_weight * rest_weight) * side_weight) /
               (side_weight * rest_weight) -
           parent_term_;
  }

 private:
  const NodeStatistics& node_;
  const Index* labels_;
  const double* totals_;
  double* counts_;
  double node_squares_ = 0, side_squares_ = 0, rest_squares_ = 0;  // sums of squared class weights
  double parent_term_;
};

class EntropyAccumulator {
 public:
  EntropyAccumulator(const NodeStatistics& node, const Index* labels, double* counts,
                     const double* table)
      : node_(node),
        labels_(labels),
        counts_(counts),
        table_(table),
        node_term_(get_x_log_x(node.weight)) {}
  void reset() {
    for (const Index label : node_.present_classes) counts_[label] = 0;
    change_ = 0;
  }
  void add(Index row, double weight) {
    const Index label = labels_[row];
    const double side_weight = counts_[label], rest_weight = node_.value[label] - side_weight;
    change_ += get_x_log_x(side_weight + weight) - get_x_log_x(side_weight) +
               get_x_log_x(rest_weight - weight) - get_x_log_x(rest_weight);
    counts_[label] += weight;
  }
  double compute_gain(double side_weight, double rest_weight) const {
    return change_ + node_term_ - get_x_log_x(side_weight) - get_x_log_x(rest_weight);
  }

 private:
  double get_x_log_x(double x) const { return table_ ? table_[Index(x)] : compute_x_log_x(x); }

  const NodeStatistics& node_;
  const Index* labels_;
  double* counts_;
  const double* table_;
  double node_term_, change_ = 0;
};

class VarianceAccumulator {
 public:
  VarianceAccumulator(const NodeStatistics& node, const double* values)
      : values_(values), mean_(node.value[0]), node_weight_(node.weight) {}
  void reset() { residual_sum_ = 0; }
  void add(Index row, double weight) { residual_sum_ += weight * (values_[row] - mean_); }
  double compute_gain(double side_weight, double rest_weight) const {
    return residual_sum_ * residual_sum_ * node_weight_ / (side_weight * rest_weight);
  }

 private:
  const double* values_;
  double mean_, node_weight_, residual_sum_ = 0;
};

}  // namespace

Splitter::Splitter(const TreeTargets& targets, size_t row_count, size_t min_leaf_rows,
                   double min_leaf_weight)
    : targets_(targets), min_leaf_rows_(Index(min_leaf_rows)), min_leaf_weight_(min_leaf_weight) {
  const bool has_unit_weights =
      std::all_of(targets.weights, targets.weights + row_count,
                  [](double weight) { return weight == 1 || weight == 0; });
  weights_ = has_unit_weights ? nullptr : targets.weights;
  if (targets.criterion == Criterion::squared_error) return;
  labels_ = Array<Index>(row_count);
  for (size_t row = 0; row < row_count; ++row) labels_[row] = Index(targets.values[row]);
  if (!has_unit_weights || targets.criterion == Criterion::gini) return;
  for (size_t count = 0; count <= row_count; ++count)
    x_log_x_table_.push_back(compute_x_log_x(double(count)));
}

NodeStatistics Splitter::compute_statistics(std::span<const Index> rows) const {
  NodeStatistics node;
  node.row_count = Index(rows.size());
  node.value.resize(targets_.class_count);
  const double *const weights = targets_.weights, *const values = targets_.values;
  for (const Index row : rows) node.weight += weights[row];
  if (targets_.criterion == Criterion::squared_error) {
    double residual_sum = 0;
    for (const Index row : rows) residual_sum += weights[row] * (values[row] - values[rows[0]]);
    const double mean = node.value[0] = values[rows[0]] + residual_sum / node.weight;
    for (const Index row : rows) {
      node.impurity += weights[row] * (values[row] - mean) * (values[row] - mean);
    }
    node.impurity /= node.weight;
    node.is_pure = node.impurity == 0;
    return node;
  }
  for (const Index row : rows) node.value[labels_[row]] += weights[row];
  for (size_t label = 0; label < targets_.class_count; ++label) {
    if (node.value[label] == 0) continue;
    node.present_classes.push_back(Index(label));
    const double fraction = node.value[label] / node.weight;
    node.impurity += targets_.criterion == Criterion::gini ? fraction * (1 - fraction)
                                                           : -compute_x_log_x(fraction);
  }
  node.is_pure = node.present_classes.size() == 1;
  return node;
}

// Scans negative values in ascending and positive values in descending order, so zeros are never
// read.
template <class Accumulator>
Split Splitter::search_segments(const NodeStatistics& node, std::span<const ColumnSegment> segments,
                                Accumulator accumulator) const {
  const double tie_tolerance = get_tie_tolerance(node), node_weight = node.weight;
  const double min_leaf_weight = std::max(min_leaf_weight_, 1e-15 * node_weight);
  const Index max_side_rows = node.row_count - min_leaf_rows_;
  Split best;
  for (const ColumnSegment& segment : segments) {
    const RankedEntry *const begin = segment.entries, *const end = begin + segment.size;
    const RankedEntry* missing_begin = end;
    while (missing_begin != begin && missing_begin[-1].rank == kMissingRank) --missing_begin;
    const RankedEntry* const positive_begin = std::partition_point(
        begin, missing_begin, [](RankedEntry entry) { return entry.rank < 0; });
    const bool has_zeros = segment.size < node.row_count;

    double weight = 0;
    Index row_count = 0;
    const auto add_row = [&](Index row) {
      const double row_weight = weights_ ? weights_[row] : 1;
      accumulator.add(row, row_weight);
      weight += row_weight, ++row_count;
    };
    const auto reset_side = [&](bool include_missing) {
      accumulator.reset();
      weight = 0, row_count = 0;
      for (const RankedEntry* entry = missing_begin; include_missing && entry != end; ++entry)
        add_row(entry->row);
    };
    const auto compute_gain = [&] {
      const bool is_valid = row_count >= min_leaf_rows_ && row_count <= max_side_rows &&
                            weight >= min_leaf_weight && node_weight - weight >= min_leaf_weight;
      return is_valid ? std::max(0.0, accumulator.compute_gain(weight, node_weight - weight))
                      : -INFINITY;
    };
    const auto scan_entries = [&](const RankedEntry* first, std::ptrdiff_t entry_count,
                                  std::ptrdiff_t step, bool include_missing) {
      if (entry_count == 0) return;
      reset_side(include_missing);
      // `last` is followed by a zero, by a value of the opposite sign, or by no value.
      const RankedEntry* const last = first + step * (entry_count - 1);
      const RankedEntry successor = has_zeros                             ? RankedEntry{0, -1}
                                    : entry_count < missing_begin - begin ? last[step]
                                                                          : *last;
      double gain_to_exceed = -1, scan_gain = -1, scan_weight = 0;
      const RankedEntry* best_entry = nullptr;
      for (const RankedEntry* entry = first;; entry += step) {
        add_row(entry->row);
        if (entry->rank != (entry == last ? successor : entry[step]).rank) {
          if (const double gain = compute_gain(); gain > gain_to_exceed) {
            scan_gain = gain, best_entry = entry, scan_weight = weight;
            gain_to_exceed = std::max(gain_to_exceed, gain + double(step) * tie_tolerance);
          }
        }
        if (entry == last) break;
      }
      if (!best_entry || (best.gain >= 0 && scan_gain <= best.gain + tie_tolerance)) return;
      const RankedEntry next = best_entry == last ? successor : best_entry[step];
      const RankedEntry lower = step > 0 ? *best_entry : next,
                        upper = step > 0 ? next : *best_entry;
      // If no training value is missing, missing values go to the child with more weight.
      const double left_weight = step > 0 ? scan_weight : node_weight - scan_weight;
      const bool missing_left =
          missing_begin == end ? 2 * left_weight > node_weight : include_missing == (step > 0);
      best = {scan_gain, segment, lower.row, upper.row, lower.rank, missing_left};
    };
    // Ties go to the first candidate, in scikit-learn's order: missing values on the right, missing
    // values alone, then missing values on the left.
    const auto scan_thresholds = [&](bool missing_left) {
      scan_entries(begin, positive_begin - begin, 1, missing_left);
      if (missing_begin != begin)
        scan_entries(missing_begin - 1, missing_begin - positive_begin, -1, !missing_left);
    };
    scan_thresholds(false);
    if (missing_begin == end) continue;
    reset_side(true);
    if (const double gain = compute_gain();
        gain >= 0 && (best.gain < 0 || gain > best.gain + tie_tolerance)) {
      best = {gain, segment, 0, kMissingRank, kMissingRank - 1, false};
    }
    scan_thresholds(true);
  }
  return best;
}

Split Splitter::find_best_split(const NodeStatistics& node,
                                std::span<const ColumnSegment> segments) const {
  if (targets_.criterion == Criterion::squared_error) {
    return search_segments(node, segments, VarianceAccumulator(node, targets_.values));
  }
  std::vector<double> counts(targets_.class_count);
  if (targets_.criterion == Criterion::gini) {
    return search_segments(node, segments, GiniAccumulator(node, labels_.data(), counts.data()));
  }
  const double* const table = x_log_x_table_.empty() ? nullptr : x_log_x_table_.data();
  return search_segments(node, segments,
                         EntropyAccumulator(node, labels_.data(), counts.data(), table));
}

}  // namespace nearfield::supervised
