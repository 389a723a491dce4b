// A hash table that caches the node of each key of a search tree.
//
// The caller validates each candidate node, so entries may be stale. The table is built only after
// tree searches have cost about as much as building it, and rebuilt after as many further misses.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace nearfield::structures {

class LookupCache {
 public:
  using Link = std::uint32_t;  // 0 is the null link

  Link find_candidate(std::uint64_t hash) const {
    return slots_.empty() ? 0 : slots_[find_slot(hash)].node;
  }

  // Records a cache miss for a key that the tree contains. Returns whether to rebuild the table.
  bool record_miss(std::size_t key_count) { return ++miss_count_ > 16 + key_count / 16; }

  // Clears the table and sizes it for `key_count` keys. The caller must then insert() each key.
  void reset(std::size_t key_count) {
    slots_.assign(std::bit_ceil(key_count + key_count / 2 + 1), {});
    miss_count_ = 0;
  }
  void insert(std::uint64_t hash, Link node) {
    slots_[find_slot(hash)] = {compute_fingerprint(hash), node};
  }

 private:
  struct Slot {
    std::uint32_t fingerprint = 0;
    Link node = 0;
  };

  static std::uint32_t compute_fingerprint(std::uint64_t hash) {
    return static_cast<std::uint32_t>((hash ^ hash >> 32) * 0x9e3779b97f4a7c15 >> 32);
  }

  // The probe count is bounded, so adversarial collisions cause only cache misses.
  std::size_t find_slot(std::uint64_t hash) const {
    const std::uint32_t fingerprint = compute_fingerprint(hash);
    std::size_t index = std::uint64_t{fingerprint} * slots_.size() >> 32;
    for (int remaining_probes = 32; remaining_probes > 0 && slots_[index].node != 0 &&
                                    slots_[index].fingerprint != fingerprint;
         --remaining_probes) {
      index = (index + 1) & (slots_.size() - 1);
    }
    return index;
  }

  std::vector<Slot> slots_;
  std::size_t miss_count_ = 0;
};

}  // namespace nearfield::structures
