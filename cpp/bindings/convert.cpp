#include "bindings/convert.hpp"

#include <string>

namespace nearfield::bindings {
namespace {

template <class T>
NumPy<T> borrow_array(py::handle array) {
  require(py::isinstance<NumPy<T>>(array),
          "array must be C-contiguous and have the expected dtype");
  return py::reinterpret_borrow<NumPy<T>>(array);
}

template <class Dense>
Dense borrow_dense_rows(py::handle array) {
  if (py::isinstance<NumPy<float>>(array)) return as_matrix(borrow_array<float>(array));
  if constexpr (std::is_same_v<Dense, linalg::StoredRows>) {
    using linalg::ValueType;
    const auto values = py::reinterpret_borrow<py::array>(array);
    for (const auto& [dtype, value_type] :
         {std::pair{"e", ValueType::float16}, {"b", ValueType::int8}, {"B", ValueType::uint8}}) {
      if (!py::isinstance<py::array>(array) || !values.dtype().equal(py::dtype(dtype))) continue;
      constexpr int kFlags = py::array::c_style | int(py::detail::npy_api::NPY_ARRAY_ALIGNED_);
      require((values.flags() & kFlags) == kFlags, "array must be C-contiguous and aligned");
      require_matrix_shape(values);
      return Dense(values.data(), values.shape(0), values.shape(1), value_type);
    }
  }
  return as_matrix(borrow_array<double>(array));
}

linalg::SparseInput borrow_sparse_rows(const py::tuple& parts) {
  const auto offsets = borrow_array<Offset>(parts[0]);
  const auto indices = borrow_array<Index>(parts[1]);
  const auto values = borrow_array<double>(parts[2]);
  const auto columns = parts[3].cast<size_t>();
  require_sparse(offsets, indices, values, columns);
  return {as_span(offsets), indices.data(), values.data(), columns};
}

}  // namespace

void throw_size_error(size_t actual_size, size_t expected_size) {
  throw std::invalid_argument("array must have " + std::to_string(expected_size) + " items; got " +
                              std::to_string(actual_size));
}

void throw_index_error(Index index, size_t bound) {
  throw std::invalid_argument("index " + std::to_string(index) + " is out of range [0, " +
                              std::to_string(bound) + ")");
}

template <class Dense>
BasicInputMatrix<Dense>::BasicInputMatrix(py::object object)
    : owner(std::move(object)), input(linalg::SparseInput{}) {
  if (py::isinstance<py::tuple>(owner)) {
    input = borrow_sparse_rows(owner);
    row_count = sparse().rows(), columns = sparse().columns;
  } else {
    input = borrow_dense_rows<Dense>(owner);
    const auto array = py::reinterpret_borrow<py::array>(owner);
    row_count = array.shape(0), columns = array.shape(1);
  }
}

template BasicInputMatrix<linalg::DenseInput>::BasicInputMatrix(py::object);
template BasicInputMatrix<linalg::StoredRows>::BasicInputMatrix(py::object);

}  // namespace nearfield::bindings
