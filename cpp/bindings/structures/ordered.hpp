// Wraps any Python object as a sort key. Numbers are compared, and usually stored, as doubles.
#pragma once

#include <bit>

#include "bindings/structures/native_type.hpp"

namespace nearfield::bindings {

class OrderedKey {
 public:
  OrderedKey() = default;
  OrderedKey(double number, bool is_integer)
      : number_(number), tag_(is_integer ? kInteger : kFloat) {}

  // Raises ValueError if `object` is NaN, which is unordered.
  explicit OrderedKey(py::handle object) {
    if (PyFloat_CheckExact(object.ptr())) number_ = PyFloat_AS_DOUBLE(object.ptr());
    if (!PyFloat_CheckExact(object.ptr()) || number_ != number_) *this = classify(object);
  }

  OrderedKey(OrderedKey&& other) noexcept
      : number_(other.number_), tag_(std::exchange(other.tag_, kFloat)) {}

  // Containers assign only to moved-from keys, so there is no reference to release.
  OrderedKey& operator=(OrderedKey&& other) noexcept {
    number_ = other.number_;
    tag_ = std::exchange(other.tag_, kFloat);
    return *this;
  }

  ~OrderedKey() { owned_object().dec_ref(); }

  py::handle owned_object() const {
    return tag_ > kInteger ? reinterpret_cast<PyObject*>(tag_ & ~(kOpaque | kText)) : nullptr;
  }

  py::object to_object() const {
    if (owned_object()) return py::reinterpret_borrow<py::object>(owned_object());
    return steal_or_throw(tag_ == kFloat ? PyFloat_FromDouble(number_)
                                         : PyLong_FromDouble(number_));
  }

  bool operator<(const OrderedKey& other) const {
    if (((tag_ | other.tag_) & kOpaque) == 0) [[likely]]
      return number_ < other.number_;
    return compare_objects(other);
  }

  // Equal numbers have equal hashes, as do equal strings. Other keys return nullopt, because
  // hashing them would run Python code.
  std::optional<std::uint64_t> hash() const {
    if ((tag_ & kOpaque) == 0) return std::bit_cast<std::uint64_t>(number_ + 0.0);
    if (tag_ & kText) return PyObject_Hash(owned_object().ptr());
    return {};
  }

  // Returns false unless both keys have a hash().
  bool equals(const OrderedKey& other) const {
    if (number_ != other.number_ || ((tag_ ^ other.tag_) & kOpaque)) return false;
    return (tag_ & kOpaque) == 0 ||
           (tag_ & other.tag_ & kText && compare(owned_object(), other.owned_object(), Py_EQ));
  }

  // Returns `key_count` keys from get_next() as an array if all are floats or all are integers, and
  // None otherwise.
  template <class GetNext>
  static py::object to_array(size_t key_count, const GetNext& get_next) {
    Array<double> numbers(key_count);
    size_t float_count = 0, integer_count = 0;
    for (double& number : numbers) {
      const OrderedKey& key = get_next();
      number = key.number_;
      float_count += key.tag_ == kFloat, integer_count += key.tag_ == kInteger;
    }
    if (float_count != key_count && integer_count != key_count) return py::none();
    const py::object array = to_numpy(std::move(numbers));
    return float_count == key_count ? array : array.attr("astype")("int64");
  }

 private:
  // tag_ is kFloat, kInteger or an object's address combined with flags. Without kOpaque, the
  // object equals number_ and differs only in type. With kOpaque, number_ is a comparison prefix: a
  // tuple's first item, a string's first characters (with kText), or NaN if there is no prefix.
  static constexpr std::uintptr_t kFloat = 0, kInteger = 2, kOpaque = 1, kText = 4;

  static OrderedKey classify(py::handle object);
  bool compare_objects(const OrderedKey& other) const;

  double number_ = 0;
  std::uintptr_t tag_ = kFloat;
};

}  // namespace nearfield::bindings
