// A first-in, first-out queue on a ring buffer that doubles its capacity when full.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

namespace nearfield::structures {

template <class T>
class RingQueue {
 public:
  struct Cursor {
    const RingQueue* queue;
    std::size_t index;

    const T& operator*() const { return queue->get_slot(index); }
    void operator++() { ++index; }
  };

  RingQueue() = default;
  RingQueue(RingQueue&& other) noexcept
      : buffer_(std::move(other.buffer_)),
        capacity_(std::exchange(other.capacity_, 0)),
        front_(std::exchange(other.front_, 0)),
        size_(std::exchange(other.size_, 0)) {}

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& front() { return get_slot(0); }
  Cursor begin() const { return {this, 0}; }

  void push_back(T item) {
    if (size_ == capacity_) [[unlikely]]
      grow();
    get_slot(size_++) = std::move(item);
  }

  T pop_front() {
    T item = std::move(front());
    ++front_;
    --size_;
    return item;
  }

 private:
  // The capacity is a power of two, so a bit mask wraps the index.
  T& get_slot(std::size_t index) const { return buffer_[(front_ + index) & (capacity_ - 1)]; }

  void grow() {
    const std::size_t capacity = std::max<std::size_t>(4, 2 * capacity_);
    auto resized = std::make_unique<T[]>(capacity);
    for (std::size_t i = 0; i < size_; ++i) resized[i] = std::move(get_slot(i));
    buffer_ = std::move(resized);
    capacity_ = capacity;
    front_ = 0;
  }

  std::unique_ptr<T[]> buffer_;
  std::size_t capacity_ = 0, front_ = 0, size_ = 0;
};

}  // namespace nearfield::structures
