#include "neighbors/float64_scorer.hpp"

#include <cmath>

#include "neighbors/dense_row_space.hpp"
#include "neighbors/sparse_space.hpp"

namespace nearfield::neighbors {
namespace {

using linalg::RowNorm;
using linalg::SparseInput;
using linalg::StoredRows;

constexpr double kUnitRoundoff = 0x1p-24;  // of float32

linalg::RowValues get_values(const Input& input, size_t row) {
  if (const auto* sparse = std::get_if<SparseInput>(&input)) {
    return std::span(sparse->values + sparse->offsets[row],
                     sparse->values + sparse->offsets[row + 1]);
  }
  return std::get<StoredRows>(input).get_row(row);
}

// Normalized values pass through a buffer, so that a fused multiply-add cannot give two equal rows
// a nonzero difference.
void load_row(const SourceRows& source, Index row, std::vector<double>& buffer) {
  std::visit(
      [&](auto values) {
        buffer.resize(values.size());
        std::ranges::transform(values, buffer.begin(), source.scaling.map(row));
      },
      get_values(source.input, row));
}

// The score of `left` and `right` * `factor`. The factor is a power of two, so products are exact.
template <Norm norm, class Value>
double compute_dense_score(std::span<const double> left, const Value* right, double factor) {
  double sums[4] = {};
  size_t column = 0;
  for (; column + 4 <= left.size(); column += 4) {
    for (size_t lane = 0; lane < 4; ++lane) {
      const double difference = left[column + lane] - right[column + lane] * factor;
      sums[lane] += norm == Norm::l2 ? difference * difference : std::abs(difference);
    }
  }
  for (; column < left.size(); ++column)
    sums[0] += distance_to_score(norm, left[column] - right[column] * factor);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

const SparsePoints& get_sparse_points(const Space& space) {
  return static_cast<const SparseSpace&>(space).points();
}

}  // namespace

SourceRows::SourceRows(const Input& input, const Points& points, const Space& space)
    : input(input), points(points), space(space), scaling(points.scaling()) {
  const auto* sparse = std::get_if<SparseInput>(&input);
  if (scaling.norm() == RowNorm::none) {
    const auto is_small_integer = [](double value) {
      return std::abs(value) < 0x1p23 && value == static_cast<std::int32_t>(value);
    };
    const auto are_small_integers = [&](auto values) {
      return std::ranges::all_of(values, is_small_integer);
    };
    has_small_integers = true;
    for (size_t row = 0; has_small_integers && row < points.size(); ++row)
      has_small_integers = std::visit(are_small_integers, get_values(input, row));
  } else if (sparse && scaling.norm() == RowNorm::unit_length) {
    min_normalized_value = 1;
    for (size_t row = 0; row < points.size(); ++row) {
      const double factor = scaling.map(row).factor / scaling.scale();
      for (Offset entry = sparse->offsets[row]; entry < sparse->offsets[row + 1]; ++entry) {
        if (sparse->values[entry] == 0) continue;
        min_normalized_value = std::min(min_normalized_value, sparse->values[entry] * factor);
      }
    }
  } else if (sparse) {
    for (const float length : get_sparse_points(space).mean_lengths)
      max_mean_length = std::max<double>(max_mean_length, std::abs(length));
  }
}

// Rounding moves a point p by at most u |p|, for the unit roundoff u. The triangle inequality gives
// |p| <= |q| + distance, so the bound depends on the query q alone.
ErrorBound Float64Scorer::get_error_bound(Index query) const {
  const Norm norm = get_norm(fitted.points.metric());
  const linalg::RowScaling& scaling = fitted.scaling;
  const double unit_score = distance_to_score(norm, scaling.scale());
  const bool are_integers = fitted.has_small_integers && queries.has_small_integers;
  ErrorBound bound{norm, 0, 0, 0, 0};
  double length;
  if (const linalg::StandardizedRows* dense = queries.points.dense_rows()) {
    length = static_cast<const DenseRowSpace&>(queries.space).get_length(query);
    bound.relative_error = static_cast<double>(dense->columns() / kLanes + 24) * kUnitRoundoff;
    if (are_integers) bound.exact_below = 0x1p23 * unit_score;
  } else {
    // A sparse score has an error of `sum_error` times the two lengths, which total at most
    // 3 length + 2 score. The scan subtracts the rows if the score is below 1/64 of that total.
    const SparsePoints& sparse = get_sparse_points(queries.space);
    const double sum_error =
        1.01 * static_cast<double>(sparse.rows.view().length(query) + 8) * kUnitRoundoff;
    const double mean_lengths = std::abs(sparse.mean_lengths[query]) + fitted.max_mean_length;
    length = sparse.lengths[query] + mean_lengths * mean_lengths;
    bound.relative_error = 3 * sum_error;
    bound.absolute_error = 3 * sum_error * length;
    if (are_integers && length < 0x1p20 * unit_score) bound.exact_below = 0x1p20 * unit_score;
  }
  // The constants cover float32 underflow, and float64 rounding in the normalization.
  bound.coordinate_error = 2.01 * kUnitRoundoff * (norm == Norm::l2 ? std::sqrt(length) : length) +
                           (scaling.norm() == RowNorm::none ? 0x1p-56 : 0x1p-48 * scaling.scale());
  return bound;
}

bool Float64Scorer::is_disjoint_score(float score) const {
  const double scale = fitted.scaling.scale();
  return score == 2 * scale * scale && fitted.min_normalized_value > 0 &&
         fitted.min_normalized_value * queries.min_normalized_value > 4 * kUnitRoundoff;
}

void Float64Scorer::prefetch_point(Index point) const {
  const Index row = fitted.space.row(point);
  if (const auto* sparse = std::get_if<SparseInput>(&fitted.input)) {
    const Offset begin = sparse->offsets[row];
    prefetch(sparse->indices + begin);
    prefetch(sparse->values + begin, std::min<size_t>(sparse->offsets[row + 1] - begin, 64));
  } else {
    const auto bytes = std::get<StoredRows>(fitted.input).get_bytes(row);
    prefetch(bytes.data(), std::min<size_t>(bytes.size(), 512));
  }
}

double Float64Scorer::compute_score(Index query, Index point) {
  const Index query_row = queries.space.row(query), point_row = fitted.space.row(point);
  const linalg::RowScaling& scaling = fitted.scaling;
  const bool is_query_blank = queries.scaling.has_zero_norm(query_row);
  if (is_query_blank || scaling.has_zero_norm(point_row)) {
    return is_query_blank == scaling.has_zero_norm(point_row)
               ? 0
               : 2 * scaling.scale() * scaling.scale();
  }
  if (std::exchange(loaded_query_, query) != query) load_query(query_row);
  const auto* const dense = std::get_if<StoredRows>(&fitted.input);
  if (!dense) return compute_sparse_score(point_row);
  if (scaling.norm() == RowNorm::none) {
    return std::visit(
        [&](auto values) {
          return get_norm(fitted.points.metric()) == Norm::l2
                     ? compute_dense_score<Norm::l2>(query_values_, values.data(), scaling.scale())
                     : compute_dense_score<Norm::l1>(query_values_, values.data(), scaling.scale());
        },
        dense->get_row(point_row));
  }
  load_row(fitted, point_row, point_values_);
  return compute_dense_score<Norm::l2>(query_values_, point_values_.data(), 1);
}

// Linear probing. Returns the slot of `column`, or an empty slot.
inline Float64Scorer::Slot& Float64Scorer::find_slot(Index column) {
  for (size_t hash = static_cast<std::uint64_t>(column) * 0x9e3779b97f4a7c15 >> 32;; ++hash) {
    Slot& slot = column_table_[hash & (column_table_.size() - 1)];
    // One comparison, because a branch between a match and an empty slot is unpredictable.
    if (std::min<std::uint32_t>(slot.column ^ column, slot.index) == 0) return slot;
  }
}

void Float64Scorer::load_query(Index query_row) {
  load_row(queries, query_row, query_values_);
  const auto* const sparse = std::get_if<SparseInput>(&queries.input);
  if (!sparse) return;
  const size_t entry_count = query_values_.size();
  query_values_.insert(query_values_.begin(), queries.scaling.map(query_row)(0));
  for (const size_t slot : used_slots_) column_table_[slot] = {};
  used_slots_.clear();
  column_table_.resize(
      std::max({column_table_.size(), size_t{1024}, std::bit_ceil(8 * entry_count)}));
  const Index* const columns = sparse->indices + sparse->offsets[query_row];
  for (size_t i = 0; i < entry_count; ++i) {
    Slot& slot = find_slot(columns[i]);
    slot = {columns[i], static_cast<Index>(i + 1)};
    used_slots_.push_back(&slot - column_table_.data());
  }
}

double Float64Scorer::compute_sparse_score(Index point_row) {
  const auto& input = std::get<SparseInput>(fitted.input);
  const Offset begin = input.offsets[point_row];
  const std::span columns(input.indices + begin, input.indices + input.offsets[point_row + 1]);
  const linalg::RowMap map = fitted.scaling.map(point_row);
  const Metric metric = fitted.points.metric();
  if (metric == Metric::cosine) {
    // Unless it cancels, the dot product is better: rows with equal overlaps tie exactly.
    double dot_product = 0;
    for (size_t j = 0; j < columns.size(); ++j)
      dot_product += query_values_[find_slot(columns[j]).index] * map(input.values[begin + j]);
    const double unit_score = distance_to_score(Norm::l2, fitted.scaling.scale());
    if (const double score = 2 * (unit_score - dot_product); score > unit_score / 64) return score;
  }
  const bool is_normalized = fitted.scaling.norm() != RowNorm::none;
  if (is_normalized) load_row(fitted, point_row, point_values_);
  const auto compute_term = [metric](double difference) {
    return get_norm(metric) == Norm::l2 ? difference * difference : std::abs(difference);
  };
  // Centering makes the implicit zeros nonzero.
  const double point_zero = map(0);
  residuals_.resize(query_values_.size());
  for (size_t i = 0; i < residuals_.size(); ++i) residuals_[i] = query_values_[i] - point_zero;
  const double zero_term = query_values_[0] == point_zero ? 0 : compute_term(residuals_[0]);
  size_t zero_count = input.columns - (query_values_.size() - 1);
  double score = 0;
  for (size_t j = 0; j < columns.size(); ++j) {
    const Index index = find_slot(columns[j]).index;
    const double value = is_normalized ? point_values_[j] : input.values[begin + j] * map.factor;
    score += compute_term(query_values_[index] - value);
    residuals_[index] = 0;
    zero_count -= index == 0;
  }
  for (size_t i = 1; i < residuals_.size(); ++i) score += compute_term(residuals_[i]);
  return score + static_cast<double>(zero_count) * zero_term;
}

}  // namespace nearfield::neighbors
