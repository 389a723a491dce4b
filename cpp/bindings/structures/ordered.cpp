#include "bindings/structures/ordered.hpp"

#include <cmath>
#include <cstring>

namespace nearfield::bindings {
namespace {

constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

// Returns the double that compares exactly as `object` does, or kUnknown. Subclasses return
// kUnknown because they may override comparison.
double convert_to_exact_double(PyObject* object) {
  if (PyLong_CheckExact(object)) {
    int overflow = 0;
    const long long number = PyLong_AsLongLongAndOverflow(object, &overflow);
    const bool is_exact = overflow == 0 && number >= -(1ll << 53) && number <= 1ll << 53;
    return is_exact ? static_cast<double>(number) : kUnknown;
  }
  const bool is_float =
      PyFloat_CheckExact(object) ||
      (PyFloat_Check(object) && std::strcmp(Py_TYPE(object)->tp_name, "numpy.float64") == 0);
  if (is_float && !std::isnan(PyFloat_AS_DOUBLE(object))) return PyFloat_AS_DOUBLE(object);
  if (PyNumber_Check(object) &&
      py::bool_(steal_or_throw(PyObject_RichCompare(object, object, Py_NE)))) {
    throw py::value_error("key must not be NaN, which is unordered");
  }
  return kUnknown;
}

// Encodes the first 6 characters as base-256 digits. A code point of 255 or more saturates its
// digit and all later ones, so strings with different prefixes compare as those prefixes do.
double encode_prefix(PyObject* text) {
  const Py_ssize_t length = PyUnicode_GetLength(text);
  double number = 0;
  Py_UCS4 digit = 0;
  for (Py_ssize_t index = 0; index < 6; ++index) {
    if (digit < 255)
      digit = index < length ? std::min<Py_UCS4>(PyUnicode_READ_CHAR(text, index), 255) : 0;
    number = 256 * number + digit;
  }
  return number;
}

}  // namespace

OrderedKey OrderedKey::classify(py::handle handle) {
  PyObject* const object = handle.ptr();
  if (PyUnicode_CheckExact(object)) {
    OrderedKey key(encode_prefix(object), false);
    key.tag_ = reinterpret_cast<std::uintptr_t>(handle.inc_ref().ptr()) | kOpaque | kText;
    return key;
  }
  const bool is_nonempty_tuple = PyTuple_CheckExact(object) && PyTuple_GET_SIZE(object) > 0;
  OrderedKey key(convert_to_exact_double(is_nonempty_tuple ? PyTuple_GET_ITEM(object, 0) : object),
                 true);
  const bool is_opaque = is_nonempty_tuple || std::isnan(key.number_);
  if (is_opaque || !PyLong_CheckExact(object)) {
    key.tag_ = reinterpret_cast<std::uintptr_t>(handle.inc_ref().ptr()) | (is_opaque ? kOpaque : 0);
  }
  return key;
}

bool OrderedKey::compare_objects(const OrderedKey& other) const {
  if (tag_ & other.tag_ & kOpaque) {
    const bool is_same_category = ((tag_ ^ other.tag_) & kText) == 0;
    if (is_same_category && std::islessgreater(number_, other.number_))
      return number_ < other.number_;
    return compare(owned_object(), other.owned_object(), Py_LT);
  }
  return compare(to_object(), other.to_object(), Py_LT);
}

}  // namespace nearfield::bindings
