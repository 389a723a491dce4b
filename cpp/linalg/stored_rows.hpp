// Dense rows in the caller's memory and value type, read one row at a time.
#pragma once

#include <variant>

#include "base/dispatch.hpp"
#include "base/parallel.hpp"

namespace nearfield::linalg {

using RowValues = std::variant<std::span<const float>, std::span<const double>>;

enum class ValueType { float32, float64, float16, int8, uint8 };

// A non-owning view of a row-major matrix. Values of the 8-bit and 16-bit types are read as
// float32, which is exact, so results are bitwise equal to those for a float32 copy of the matrix.
class StoredRows {
 public:
  StoredRows(const void* data, size_t rows, size_t columns, ValueType value_type);

  template <class T>
    requires std::is_floating_point_v<T>
  StoredRows(MatrixView<T> view)
      : StoredRows(view.data, view.rows, view.columns,
                   sizeof(T) == sizeof(float) ? ValueType::float32 : ValueType::float64) {}

  size_t rows() const { return rows_; }
  size_t columns() const { return columns_; }

  std::span<const std::byte> get_bytes(size_t row) const {
    return {data_ + row * columns_ * value_size_, columns_ * value_size_};
  }

  // The result is valid until the calling thread next reads from any StoredRows. Throws
  // invalid_argument if verify_row() does.
  RowValues get_row(size_t row) const {
    verify_row(row);
    return get_unverified_values(row, 0, columns_);
  }

  // As get_row(), for the columns [begin, end) and without verification.
  RowValues get_unverified_values(size_t row, size_t begin, size_t end) const;

  Array<std::uint32_t> compute_checksums(Context& context) const;

  // `checksums` is an earlier result of compute_checksums(), and must outlive this object and its
  // copies. An index that shares the caller's memory then never uses a row that was modified.
  void set_checksums(const std::uint32_t* checksums) { checksums_ = checksums; }

  // Throws invalid_argument if checksums are set and `row` does not match its checksum.
  void verify_row(size_t row) const;

 private:
  const std::byte* data_;
  size_t rows_, columns_;
  ValueType value_type_;
  size_t value_size_;
  const std::uint32_t* checksums_ = nullptr;
};

// Converts `values`, whose type must be float16, int8 or uint8, to out.size() floats.
extern const Kernel<void(const void* values, ValueType value_type, std::span<float> out)>
    widen_values;

// A change within one 4-byte word always changes the checksum; any other change does with
// probability 1 - 2^-32. Pickles store checksums, so the function must not change.
extern const Kernel<std::uint32_t(std::span<const std::byte> bytes)> compute_checksum;

}  // namespace nearfield::linalg
