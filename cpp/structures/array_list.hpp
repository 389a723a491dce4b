// A dynamic array that doubles its capacity when full. push_back() and pop_back() make it a stack.
//
// In all the containers, moving a T must not throw. An item is moved out before it is destroyed, so
// a destructor that accesses the container sees a consistent state.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

namespace nearfield::structures {

template <class T>
class ArrayList {
 public:
  ArrayList() = default;
  ArrayList(ArrayList&& other) noexcept { swap(other); }
  ~ArrayList() {
    std::destroy_n(items_, size_);
    if (items_) std::allocator<T>().deallocate(items_, capacity_);
  }

  void swap(ArrayList& other) noexcept {
    std::swap(items_, other.items_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](std::size_t index) { return items_[index]; }
  const T& operator[](std::size_t index) const { return items_[index]; }
  T& back() { return items_[size_ - 1]; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }

  // Ensures a capacity of at least `min_capacity` items.
  void reserve(std::size_t min_capacity) {
    if (min_capacity <= capacity_) return;
    ArrayList resized;
    resized.capacity_ = std::max({min_capacity, 2 * capacity_, std::size_t{4}});
    resized.items_ = std::allocator<T>().allocate(resized.capacity_);
    std::uninitialized_move_n(items_, size_, resized.items_);
    resized.size_ = size_;
    swap(resized);
  }

  void push_back(T item) {
    if (size_ == capacity_) [[unlikely]]
      reserve(size_ + 1);
    std::construct_at(items_ + size_++, std::move(item));
  }

  T pop_back() {
    T item = std::move(back());
    std::destroy_at(items_ + --size_);
    return item;
  }

  // `index` may equal size().
  void insert(std::size_t index, T item) {
    push_back(T{});
    std::move_backward(items_ + index, items_ + size_ - 1, items_ + size_);
    items_[index] = std::move(item);
  }

  T remove(std::size_t index) {
    T item = std::move(items_[index]);
    std::move(items_ + index + 1, items_ + size_, items_ + index);
    pop_back();
    return item;
  }

 private:
  T* items_ = nullptr;
  std::size_t size_ = 0, capacity_ = 0;
};

}  // namespace nearfield::structures
