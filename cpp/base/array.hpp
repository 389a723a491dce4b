// Owning arrays and the views that the algorithms take.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace nearfield {

using std::size_t;
using Index = std::int32_t;   // the index of a row, vertex or column
using Offset = std::int64_t;  // the index of an edge or a stored value

// The block size of data layouts: kLanes floats fill 1, 2 or 4 vectors, depending on the SIMD
// level.
inline constexpr size_t kLanes = 16;

constexpr size_t ceil_div(size_t value, size_t divisor) { return (value + divisor - 1) / divisor; }
constexpr size_t round_up(size_t value, size_t divisor) {
  return ceil_div(value, divisor) * divisor;
}

// Prefetches the cache lines of `count` items.
template <bool for_writing = false, class T>
inline void prefetch(const T* items, size_t count = 1) {
  asm volatile("");  // prevents GCC from deleting a function that only prefetches
  const char* const bytes = reinterpret_cast<const char*>(items);
  for (size_t offset = 0; offset < count * sizeof(T); offset += 64) {
    __builtin_prefetch(bytes + offset, for_writing);
  }
}

// Allocates uninitialized memory, aligned to a cache line, or to a huge page for 2 MiB or more.
// Throws bad_alloc.
void* allocate_aligned(size_t item_count, size_t item_size);

// A fixed-size array whose items are uninitialized by default, so that the threads that fill it are
// the first to touch its pages.
template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Array() = default;
  explicit Array(size_t size)
      : items_(static_cast<T*>(allocate_aligned(size, sizeof(T)))), size_(size) {}
  Array(size_t size, T value) : Array(size) { std::fill_n(data(), size, value); }
  Array(Array&& other) noexcept { *this = std::move(other); }
  Array& operator=(Array&& other) noexcept {
    items_ = std::move(other.items_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  size_t size() const { return size_; }
  T* data() { return items_.get(); }
  const T* data() const { return items_.get(); }
  T& operator[](size_t index) { return data()[index]; }
  const T& operator[](size_t index) const { return data()[index]; }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }

 private:
  struct Free {
    void operator()(T* items) const { std::free(items); }
  };
  std::unique_ptr<T, Free> items_;
  size_t size_ = 0;
};

// A non-owning view of a row-major matrix.
template <class T>
struct MatrixView {
  T* data = nullptr;
  size_t rows = 0;
  size_t columns = 0;

  T* operator[](size_t row) const { return data + row * columns; }
  MatrixView slice(size_t begin, size_t end) const {
    return {(*this)[begin], end - begin, columns};
  }
  operator MatrixView<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, rows, columns};
  }
};

template <class T>
struct Matrix {
  size_t rows = 0;
  size_t columns = 0;
  Array<T> values;

  Matrix() = default;
  Matrix(size_t rows, size_t columns) : rows(rows), columns(columns), values(rows * columns) {}
  Matrix(size_t rows, size_t columns, T value)
      : rows(rows), columns(columns), values(rows * columns, value) {}

  T* operator[](size_t row) { return values.data() + row * columns; }
  const T* operator[](size_t row) const { return values.data() + row * columns; }
  MatrixView<T> view() { return {values.data(), rows, columns}; }
  MatrixView<const T> view() const { return {values.data(), rows, columns}; }
  operator MatrixView<T>() { return view(); }
  operator MatrixView<const T>() const { return view(); }
};

// A non-owning view of a CSR matrix: row r has the entries [offsets[r], offsets[r + 1]).
struct SparseView {
  std::span<const Offset> offsets;
  const Index* indices = nullptr;
  const float* values = nullptr;

  size_t rows() const { return offsets.size() - 1; }
  size_t entries() const { return offsets.back(); }
  size_t length(size_t row) const { return offsets[row + 1] - offsets[row]; }
  // Returns the grain size for parallel_for at which a chunk of rows has about `work` entries.
  size_t compute_row_grain(size_t work) const {
    return 1 + work * rows() / (entries() + rows() + 1);
  }
};

struct Sparse {
  Array<Offset> offsets;
  Array<Index> indices;
  Array<float> values;

  SparseView view() const { return {offsets, indices.data(), values.data()}; }
};

template <class T>
Array<T> make_copy(std::span<const T> items) {
  Array<T> copy(items.size());
  std::copy(items.begin(), items.end(), copy.begin());
  return copy;
}

template <class T>
Matrix<T> make_copy(MatrixView<const T> rows) {
  Matrix<T> copy(rows.rows, rows.columns);
  std::copy_n(rows.data, copy.values.size(), copy[0]);
  return copy;
}

// Returns `inverse` such that inverse[order[i]] == i.
inline Array<Index> invert_permutation(std::span<const Index> order) {
  Array<Index> inverse(order.size());
  for (size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<Index>(i);
  return inverse;
}

// Returns 0, 1, ..., count - 1.
inline Array<Index> make_identity_permutation(size_t count) {
  Array<Index> order(count);
  for (size_t i = 0; i < count; ++i) order[i] = static_cast<Index>(i);
  return order;
}

}  // namespace nearfield
