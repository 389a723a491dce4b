// An open-addressing hash map with 64-bit keys, such as pairs of word IDs.
#pragma once

#include <vector>

#include "base/random.hpp"

namespace nearfield::text {

// The key 0 is reserved for empty slots. An absent key has the value 0.
class KeyMap {
 public:
  size_t size() const { return size_; }

  std::int64_t get(std::uint64_t key) const { return slots_[find_slot(key)].value; }
  void prefetch_slot(std::uint64_t key) const { prefetch(&slots_[get_home_slot(key)]); }

  std::int64_t& operator[](std::uint64_t key) {
    if (2 * size_ >= slots_.size()) rehash(2 * slots_.size(), 0);
    Slot& slot = slots_[find_slot(key)];
    size_ += slot.key == 0;
    slot.key = key;
    return slot.value;
  }

  void erase_values_below(std::int64_t min_value) { rehash(slots_.size(), min_value); }

  template <class Visit>
  void for_each_entry(Visit visit) const {
    for (const Slot& slot : slots_) {
      if (slot.key != 0) visit(slot.key, slot.value);
    }
  }

 private:
  struct Slot {
    std::uint64_t key;
    std::int64_t value;
  };

  size_t get_home_slot(std::uint64_t key) const { return mix_bits(key) & (slots_.size() - 1); }
  size_t find_slot(std::uint64_t key) const {
    size_t index = get_home_slot(key);
    while (slots_[index].key != 0 && slots_[index].key != key) {
      index = (index + 1) & (slots_.size() - 1);
    }
    return index;
  }

  void rehash(size_t capacity, std::int64_t min_value) {
    size_ = 0;
    for (const Slot& old_slot : std::exchange(slots_, Array<Slot>(capacity, {}))) {
      if (old_slot.key != 0 && old_slot.value >= min_value) {
        slots_[find_slot(old_slot.key)] = old_slot, ++size_;
      }
    }
  }

  Array<Slot> slots_{16, {}};
  size_t size_ = 0;
};

}  // namespace nearfield::text
