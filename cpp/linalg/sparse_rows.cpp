#include "linalg/sparse_rows.hpp"

#include <cmath>
#include <map>
#include <vector>

#include "structures/sparse_graph.hpp"

namespace nearfield::linalg {
namespace {

size_t compute_input_grain(const SparseInput& input) {
  return compute_grain(8 * input.offsets.back() / input.rows());
}

RowScaling make_scaling(Context& context, const SparseInput& input, RowNorm norm,
                        const RowScaling* fitted) {
  const auto get_row = [&](size_t row) {
    const std::span values(input.values + input.offsets[row],
                           input.values + input.offsets[row + 1]);
    return RowScaling::Row{values, input.columns - values.size()};
  };
  return {context, input.rows(), compute_input_grain(input), get_row, norm, fitted};
}

}  // namespace

struct SparseRows::ColumnMapping {
  ColumnMapping(const SparseInput& input, const RowScaling& scaling)
      : fitted_column_count(input.columns) {
    const std::span indices(input.indices, input.offsets.back());
    if (input.columns > indices.size()) {
      used_columns.emplace(indices.begin(), indices.end());
      std::sort(used_columns->begin(), used_columns->end());
      used_columns->erase(std::unique(used_columns->begin(), used_columns->end()),
                          used_columns->end());
      fitted_column_count = used_columns->size();
    }
    // Normalized rows have no large offset that would cost precision.
    if (scaling.norm() != RowNorm::none) return;
    const Array<Index> sample = sample_rows_for_median(input.rows());
    std::map<Index, std::vector<double>> values_by_column;
    for (const Index row : sample) {
      for (Offset offset = input.offsets[row]; offset < input.offsets[row + 1]; ++offset) {
        values_by_column[indices[offset]].push_back(input.values[offset] * scaling.scale());
      }
    }
    for (auto& [column, values] : values_by_column) {
      if (10 * values.size() >= 9 * sample.size())
        center.emplace_back(map_column(column), compute_median(values));
    }
  }

  Index zero_norm_column() const { return static_cast<Index>(fitted_column_count); }
  Index unknown_column() const { return zero_norm_column() + 1; }

  Index map_column(Index column) const {
    if (!used_columns) return column;
    const auto match = std::lower_bound(used_columns->begin(), used_columns->end(), column);
    const bool is_fitted = match != used_columns->end() && *match == column;
    return is_fitted ? static_cast<Index>(match - used_columns->begin()) : unknown_column();
  }

  size_t fitted_column_count;
  // Set if there are more columns than entries, as after feature hashing. Only these columns get
  // indices.
  std::optional<std::vector<Index>> used_columns;
  std::vector<std::pair<Index, double>> center;  // by ascending column
};

SparseRows::SparseRows(Context& context, const SparseInput& input, RowNorm norm)
    : scaling_(make_scaling(context, input, norm, nullptr)),
      column_mapping_(std::make_shared<ColumnMapping>(input, scaling_)) {
  convert_input(context, input);
}

SparseRows::SparseRows(Context& context, const SparseInput& input, const SparseRows& fitted)
    : scaling_(make_scaling(context, input, fitted.scaling_.norm(), &fitted.scaling_)),
      column_mapping_(fitted.column_mapping_) {
  convert_input(context, input);
}

size_t SparseRows::columns() const { return column_mapping_->unknown_column() + 1; }

void SparseRows::convert_input(Context& context, const SparseInput& input) {
  const size_t grain = compute_input_grain(input);
  structures::SparseBuilder builder(rows(), grain);
  mean_components_ = Array<float>(rows());
  parallel_for(context, rows(), grain, [&](Chunk chunk) {
    std::vector<Index> indices;
    std::vector<float> values;
    std::vector<double> unknown_values;
    const auto add_entry = [&](Index column, double value) {
      if (static_cast<float>(value) == 0) return;
      indices.push_back(column);
      values.push_back(static_cast<float>(value));
    };
    for (size_t row = chunk.begin; row < chunk.end; ++row) {
      const size_t row_begin = indices.size();
      const RowMap map = scaling_.map(row);
      auto shift = column_mapping_->center.begin();
      const auto add_shifts_below = [&](Index column) {
        for (; shift != column_mapping_->center.end() && shift->first < column; ++shift) {
          add_entry(shift->first, -shift->second);
        }
      };
      for (Offset offset = input.offsets[row]; offset < input.offsets[row + 1]; ++offset) {
        const Index column = column_mapping_->map_column(input.indices[offset]);
        const double value = input.values[offset] * map.factor;
        if (column == column_mapping_->unknown_column()) {
          unknown_values.push_back(value);
          continue;
        }
        add_shifts_below(column);
        const bool is_shifted = shift != column_mapping_->center.end() && shift->first == column;
        add_entry(column, is_shifted ? value - shift++->second : value);
      }
      add_shifts_below(column_mapping_->zero_norm_column());
      if (scaling_.has_zero_norm(row))
        add_entry(column_mapping_->zero_norm_column(), scaling_.scale());
      for (const double value : std::exchange(unknown_values, {}))
        add_entry(column_mapping_->unknown_column(), value);
      builder.set_length(row, indices.size() - row_begin);
      mean_components_[row] =
          static_cast<float>(map.offset * map.factor * std::sqrt(input.columns));
    }
    builder.set_chunk(chunk, indices, values);
  });
  matrix_ = std::move(builder).finish(context);
}

}  // namespace nearfield::linalg
