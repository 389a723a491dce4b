// Array conversion between NumPy and the core, and the execution context of calls into the core.
#pragma once

#include <pybind11/native_enum.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <variant>

#include "base/parallel.hpp"
#include "neighbors/points.hpp"

namespace nearfield::bindings {

namespace py = pybind11;

// A C-contiguous array. Unaligned arguments, such as views of a network buffer, are copied.
template <class T>
using NumPy = py::array_t<T, py::array::c_style | int(py::detail::npy_api::NPY_ARRAY_ALIGNED_)>;

// The Python layer validates user input. These checks only prevent out-of-bounds access in the
// core.
inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

[[noreturn]] void throw_size_error(size_t actual_size, size_t expected_size);
[[noreturn]] void throw_index_error(Index index, size_t bound);

template <class T>
std::span<const T> as_span(const NumPy<T>& array) {
  return {array.data(), static_cast<size_t>(array.size())};
}

// Returns the data of `array`. Throws invalid_argument unless it has `expected_size` items.
template <class T>
const T* require_size(const NumPy<T>& array, size_t expected_size) {
  if (size_t(array.size()) != expected_size) throw_size_error(array.size(), expected_size);
  return array.data();
}

inline void require_matrix_shape(const py::array& array) {
  require(array.ndim() == 2 && array.size() > 0, "array must be 2-D and non-empty");
  require(array.shape(0) < std::numeric_limits<Index>::max(),
          "array must have at most 2^31 - 2 rows");
}

template <class T>
MatrixView<const T> as_matrix(const NumPy<T>& array) {
  require_matrix_shape(array);
  return {array.data(), static_cast<size_t>(array.shape(0)), static_cast<size_t>(array.shape(1))};
}

inline void require_indices_below(std::span<const Index> indices, size_t bound) {
  std::uint32_t max_index = 0;
  for (const Index index : indices)
    max_index = std::max(max_index, static_cast<std::uint32_t>(index));
  if (!indices.empty() && max_index >= bound)
    throw_index_error(static_cast<Index>(max_index), bound);
}

// A square CSR matrix, as the arrays (offsets, indices, values).
using GraphArrays = std::tuple<NumPy<Offset>, NumPy<Index>, NumPy<float>>;

template <class T>
void require_sparse(const NumPy<Offset>& offsets, const NumPy<Index>& indices,
                    const NumPy<T>& values, size_t columns) {
  const std::span<const Offset> row_offsets = as_span(offsets);
  require(row_offsets.size() > 1 && row_offsets[0] == 0 &&
              std::is_sorted(row_offsets.begin(), row_offsets.end()) &&
              row_offsets.back() == indices.size() && indices.size() == values.size(),
          "CSR offsets must ascend from 0 to the size of indices and values, with at least 1 row");
  require(std::max(row_offsets.size(), columns) < std::numeric_limits<Index>::max() - 2,
          "CSR matrix must have at most 2^31 - 5 rows and 2^31 - 4 columns");
  require_indices_below(as_span(indices), columns);
}

inline SparseView as_graph(const GraphArrays& arrays) {
  const auto& [offsets, indices, values] = arrays;
  require_sparse(offsets, indices, values, offsets.size() - 1);
  return {as_span(offsets), indices.data(), values.data()};
}

// Input rows: a dense array, or the CSR tuple (offsets, indices, values, column count). The Python
// layer converts the dtypes, so nothing is converted or copied here.
template <class Dense>
struct BasicInputMatrix {
  explicit BasicInputMatrix(py::object object);

  Dense dense() const {
    require(input.index() == 0, "rows must be dense; got a CSR tuple");
    return std::get<0>(input);
  }

  linalg::SparseInput sparse() const {
    require(input.index() == 1, "rows must be a CSR tuple; got a dense array");
    return std::get<1>(input);
  }

  py::object owner;
  std::variant<Dense, linalg::SparseInput> input;
  size_t row_count, columns;
};

// A dense array is float32 or float64.
using InputMatrix = BasicInputMatrix<linalg::DenseInput>;

// A dense array may also be float16, int8 or uint8.
using StoredMatrix = BasicInputMatrix<linalg::StoredRows>;

// Transfers ownership of the memory of an Array or a std::vector to NumPy, without a copy.
template <class Items>
  requires(!std::is_reference_v<Items>) && requires(Items items) { items.data(); }
auto to_numpy(Items&& items, std::vector<size_t> shape = {}) {
  if (shape.empty()) shape = {items.size()};
  auto owner = std::make_unique<Items>(std::move(items));
  auto* const data = owner->data();
  const py::capsule base(owner.get(), [](void* pointer) { delete static_cast<Items*>(pointer); });
  owner.release();
  return NumPy<std::remove_pointer_t<decltype(data)>>(shape, data, base);
}

template <class T>
NumPy<T> to_numpy(Matrix<T>&& matrix) {
  return to_numpy(std::move(matrix.values), {matrix.rows, matrix.columns});
}

// The thread count and the progress callback of one call into the core.
struct ExecutionContext {
  size_t thread_count;
  py::object on_progress;  // None, or a callable that takes (stage, fraction)

  // Returns work(context), computed without the GIL. Raises KeyboardInterrupt on Ctrl-C.
  template <class Work>
  auto run(const Work& work) const {
    const py::gil_scoped_release gil_release;
    Context context(thread_count, [this](std::string_view stage, double fraction) {
      const py::gil_scoped_acquire gil_acquire;
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      if (!on_progress.is_none() && !stage.empty()) on_progress(stage, fraction);
    });
    return work(context);
  }
};

}  // namespace nearfield::bindings
