// Guards that keep a container consistent when Python code runs during one of its operations.
#pragma once

#include <functional>

#include "bindings/structures/native_type.hpp"

namespace nearfield::bindings {

class Container {
 public:
  size_t version() const { return version_; }

 protected:
  // Held while items are compared. A comparison may read the container, but must not modify it.
  class ComparisonGuard {
   public:
    explicit ComparisonGuard(Container& container) : depth_(++container.comparison_depth_) {}
    ComparisonGuard(const ComparisonGuard&) = delete;
    ~ComparisonGuard() { --depth_; }

   private:
    size_t& depth_;
  };

  void check_mutable() const {
    if (comparison_depth_ > 0) [[unlikely]] {
      throw std::runtime_error(
          "the container cannot be modified while its items are being compared");
    }
  }

  // Invalidates all active iterators.
  void invalidate_iterators() { ++version_; }

  void begin_mutation() {
    check_mutable();
    invalidate_iterators();
  }

 private:
  size_t version_ = 0, comparison_depth_ = 0;
};

// Not inlined, so that building the message adds no code to the callers' fast paths.
[[noreturn, gnu::noinline]] inline void throw_index_error(Py_ssize_t index, size_t size) {
  if (size == 0) throw py::index_error("the container is empty");
  throw py::index_error("index " + std::to_string(index) + " is out of range for size " +
                        std::to_string(size));
}

// Converts a Python `index`, which may be negative, to an index in [0, size).
inline size_t normalize_index(Py_ssize_t index, size_t size) {
  const size_t normalized = static_cast<size_t>(index) + (index < 0 ? size : 0);
  if (normalized >= size) throw_index_error(index, size);
  return normalized;
}

class Iterator {
 public:
  // Returns an iterator that yields get_next() `item_count` times. `get_next` must own no Python
  // reference, and is called only while `container` is alive and unmodified.
  template <class Owner>
  static py::object create(Owner& container, size_t item_count,
                           std::function<py::object()> get_next) {
    // Capture the state first: allocating the object may run the garbage collector, and therefore
    // arbitrary code.
    Iterator state;
    state.owner_ = NativeType<Owner>::get_owner(container);
    state.container_ = &container;
    state.version_ = container.version();
    state.remaining_count_ = item_count;
    state.get_next_ = std::move(get_next);
    py::object iterator = NativeType<Iterator>::create();
    NativeType<Iterator>::unwrap(iterator) = std::move(state);
    return iterator;
  }

  // Returns a null object when exhausted.
  py::object next() {
    if (!owner_) return {};
    if (container_->version() != version_)
      throw std::runtime_error("the container changed during iteration");
    if (remaining_count_ == 0) return clear(), py::object();
    --remaining_count_;
    return get_next_();
  }

  size_t remaining_count() { return remaining_count_; }
  void traverse(Visitor& visit) const { visit(owner_); }
  void clear() { const py::object released = std::move(owner_); }

 private:
  py::object owner_;
  const Container* container_ = nullptr;
  size_t version_ = 0, remaining_count_ = 0;
  std::function<py::object()> get_next_;
};

void bind_sequences(py::module_& module);
void bind_binary_tree(py::module_& module);
void bind_heap(py::module_& module);
void bind_search_tree(py::module_& module);

}  // namespace nearfield::bindings
