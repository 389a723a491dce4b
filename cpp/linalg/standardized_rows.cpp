#include "linalg/standardized_rows.hpp"

namespace nearfield::linalg {
namespace {

RowScaling make_scaling(Context& context, const StoredRows& input, RowNorm norm,
                        const RowScaling* fitted) {
  return {context,
          input.rows(),
          compute_grain(input.columns()),
          [&](size_t row) { return RowScaling::Row{input.get_row(row)}; },
          norm,
          fitted};
}

}  // namespace

StandardizedRows::StandardizedRows(Context& context, StoredRows input, RowNorm norm)
    : input_(input),
      scaling_(make_scaling(context, input, norm, nullptr)),
      center_(input_.columns() + scaling_.has_zero_norm_rows()) {
  compute_center(context);
}

StandardizedRows::StandardizedRows(Context& context, StoredRows input,
                                   const StandardizedRows& fitted)
    : input_(input),
      scaling_(make_scaling(context, input, fitted.scaling_.norm(), &fitted.scaling_)),
      center_(fitted.center_) {}

// The median is one of the data values, so subtracting it preserves integers and ties.
void StandardizedRows::compute_center(Context& context) {
  const Array<Index> sample = sample_rows_for_median(rows());
  parallel_for(context, input_.columns(), 256, [&](Chunk chunk) {
    Matrix<double> transposed(chunk.end - chunk.begin, sample.size());
    for (size_t i = 0; i < sample.size(); ++i) {
      const RowMap map = scaling_.map(sample[i]);
      const auto copy_values = [&](auto values) {
        for (size_t j = 0; j < values.size(); ++j) transposed[j][i] = map(values[j]);
      };
      std::visit(copy_values, input_.get_unverified_values(sample[i], chunk.begin, chunk.end));
    }
    for (size_t j = 0; j < transposed.rows; ++j)
      center_[chunk.begin + j] = compute_median({transposed[j], sample.size()});
  });
}

void StandardizedRows::read(size_t row, float* out) const {
  convert_row(input_.get_row(row), scaling_.map(row), center_.data(), out);
  std::fill(out + input_.columns(), out + padded_columns(), 0.0f);
  if (columns() > input_.columns() && scaling_.has_zero_norm(row)) {
    out[input_.columns()] = static_cast<float>(scaling_.scale());
  }
}

void StandardizedRows::prefetch_row(size_t row) const {
  scaling_.prefetch_map(row);
  const std::span<const std::byte> bytes = input_.get_bytes(row);
  prefetch(bytes.data(), std::min<size_t>(bytes.size(), 1536));
}

void StandardizedRows::read_float64(size_t row, std::vector<double>& out) const {
  out.resize(input_.columns() + 1);
  const auto convert = [&](auto values) {
    std::transform(values.begin(), values.end(), out.begin(), scaling_.map(row));
  };
  std::visit(convert, input_.get_row(row));
  out.back() = scaling_.has_zero_norm(row) ? scaling_.scale() : 0;
}

}  // namespace nearfield::linalg
