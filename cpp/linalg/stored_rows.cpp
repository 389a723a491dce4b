#include "linalg/stored_rows.hpp"

#include <stdexcept>
#include <string>

namespace nearfield::linalg {
namespace {

size_t get_value_size(ValueType value_type) {
  if (value_type == ValueType::float64) return 8;
  if (value_type == ValueType::float32) return 4;
  return value_type == ValueType::float16 ? 2 : 1;
}

}  // namespace

StoredRows::StoredRows(const void* data, size_t rows, size_t columns, ValueType value_type)
    : data_(static_cast<const std::byte*>(data)),
      rows_(rows),
      columns_(columns),
      value_type_(value_type),
      value_size_(get_value_size(value_type)) {}

RowValues StoredRows::get_unverified_values(size_t row, size_t begin, size_t end) const {
  const void* const values = get_bytes(row).data() + begin * value_size_;
  const size_t value_count = end - begin;
  if (value_type_ == ValueType::float32)
    return std::span(static_cast<const float*>(values), value_count);
  if (value_type_ == ValueType::float64)
    return std::span(static_cast<const double*>(values), value_count);
  thread_local Array<float> buffer;
  if (buffer.size() < value_count) buffer = Array<float>(value_count);
  const std::span<float> widened(buffer.data(), value_count);
  widen_values(values, value_type_, widened);
  return std::span<const float>(widened);
}

Array<std::uint32_t> StoredRows::compute_checksums(Context& context) const {
  Array<std::uint32_t> checksums(rows_);
  parallel_for(context, rows_, compute_grain(columns_), [&](Chunk chunk) {
    for (size_t row = chunk.begin; row < chunk.end; ++row)
      checksums[row] = compute_checksum(get_bytes(row));
  });
  return checksums;
}

void StoredRows::verify_row(size_t row) const {
  if (checksums_ == nullptr || compute_checksum(get_bytes(row)) == checksums_[row]) return;
  throw std::invalid_argument(
      "row " + std::to_string(row) +
      " of the fitted X was modified after fit. A large or memory-mapped X is referenced, not "
      "copied; restore its values, or fit again on an array that is not modified, such as "
      "X.copy()");
}

}  // namespace nearfield::linalg
