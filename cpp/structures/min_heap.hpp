// A binary min-heap: a complete binary tree in an array, with no item less than its parent.
//
// Each mutation computes the item's target index before it moves anything, so a comparison that
// throws leaves the heap unchanged.
#pragma once

#include <bit>
#include <functional>

#include "structures/array_list.hpp"

namespace nearfield::structures {

struct IgnoreMove {
  void operator()(const auto&, std::size_t) const {}
};

// OnMove()(item, index) is called after every move, so that a caller can track the index of an
// item.
template <class T, class Less = std::less<T>, class OnMove = IgnoreMove>
class MinHeap {
 public:
  MinHeap() = default;

  // Floyd's heap construction, in linear time.
  explicit MinHeap(ArrayList<T>&& items) : items_(std::move(items)) {
    for (std::size_t index = size(); index-- > 0;) {
      const std::size_t target = find_target_below(index, items_[index], size());
      sift_down(index, target, std::move(items_[index]));
    }
  }

  void swap(MinHeap& other) noexcept { items_.swap(other.items_); }

  std::size_t size() const { return items_.size(); }
  const T& operator[](std::size_t index) const { return items_[index]; }  // index 0 is the minimum
  const T* begin() const { return items_.begin(); }

  void push(T item) {
    const std::size_t target = find_target_above(size(), item);
    items_.push_back(T{});
    sift_up(size() - 1, target, std::move(item));
  }

  T pop() { return remove(0); }

  // The last item replaces the removed one, and may then sift up or down.
  T remove(std::size_t index) {
    if (index == size() - 1) return items_.pop_back();
    const std::size_t target = find_target(index, items_.back(), size() - 1);
    return replace_and_sift(index, target, items_.pop_back());
  }

  // Returns the item that was at `index`.
  T replace(std::size_t index, T item) {
    const std::size_t target = find_target(index, item, size());
    return replace_and_sift(index, target, std::move(item));
  }

 private:
  static std::size_t parent(std::size_t index) { return (index - 1) / 2; }

  std::size_t find_target_above(std::size_t hole, const T& item) const {
    while (hole > 0 && Less()(item, items_[parent(hole)])) hole = parent(hole);
    return hole;
  }

  // Bottom-up search (Wegener 1993): most targets are near the leaves, so following the smaller
  // children to a leaf and then ascending takes half the comparisons of testing `item` at each
  // level.
  std::size_t find_target_below(std::size_t hole, const T& item, std::size_t item_count) const {
    std::size_t target = hole;
    for (std::size_t left; (left = 2 * target + 1) < item_count;) {
      if (const std::size_t prefetch_index = 4 * left + 3; prefetch_index + 7 < item_count) {
        for (std::size_t i = 0; i < 8; i += 2) __builtin_prefetch(&items_[prefetch_index + i]);
      }
      target = left + (left + 1 < item_count && Less()(items_[left + 1], items_[left]));
    }
    while (target > hole && !Less()(items_[target], item)) target = parent(target);
    return target;
  }

  std::size_t find_target(std::size_t hole, const T& item, std::size_t item_count) const {
    const std::size_t target_above = find_target_above(hole, item);
    return target_above < hole ? target_above : find_target_below(hole, item, item_count);
  }

  T replace_and_sift(std::size_t index, std::size_t target, T item) {
    T replaced = std::move(items_[index]);
    if (target < index) {
      sift_up(index, target, std::move(item));
    } else {
      sift_down(index, target, std::move(item));
    }
    return replaced;
  }

  void sift_up(std::size_t hole, std::size_t target, T item) {
    for (; hole > target; hole = parent(hole)) store_item(hole, std::move(items_[parent(hole)]));
    store_item(target, std::move(item));
  }

  // With 1-based indices, the indices of a node's ancestors are the binary prefixes of its index.
  void sift_down(std::size_t hole, std::size_t target, T item) {
    for (auto level_count = std::bit_width(target + 1) - std::bit_width(hole + 1);
         level_count-- > 0;) {
      const std::size_t child = ((target + 1) >> level_count) - 1;
      store_item(std::exchange(hole, child), std::move(items_[child]));
    }
    store_item(target, std::move(item));
  }

  void store_item(std::size_t index, T&& item) { OnMove()(items_[index] = std::move(item), index); }

  ArrayList<T> items_;
};

}  // namespace nearfield::structures
