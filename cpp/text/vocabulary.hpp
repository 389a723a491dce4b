// A set of distinct words, with IDs in insertion order.
#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "base/array.hpp"

namespace nearfield::text {

using Hash = std::uint32_t;
inline constexpr Hash kEmptyHash = 2166136261;

// One step of FNV-1a. fastText sign-extends each byte, and its files depend on that.
constexpr Hash extend_hash(Hash hash, char byte) {
  return (hash ^ static_cast<Hash>(static_cast<std::int8_t>(byte))) * 16777619;
}

constexpr Hash compute_hash(std::string_view word) {
  Hash hash = kEmptyHash;
  for (const char byte : word) hash = extend_hash(hash, byte);
  return hash;
}

inline constexpr Index kNone = -1;

class Vocabulary {
 public:
  size_t size() const { return offsets_.size() - 1; }
  std::string_view operator[](size_t word) const {
    return {bytes_.data() + offsets_[word], size_t(offsets_[word + 1] - offsets_[word])};
  }

  // Returns the word's ID, or kNone.
  Index find(std::string_view word, Hash hash) const {
    return slots_[find_slot(word, Slot(word, hash))].word;
  }
  Index find(std::string_view word) const { return find(word, compute_hash(word)); }
  Array<Index> find_all(const Vocabulary& query_words) const;

  // Returns the word's ID. A new word gets the previous size().
  Index add(std::string_view word);

  // The concatenated words, and the start offset of each.
  const std::string& bytes() const { return bytes_; }
  const std::vector<Offset>& offsets() const { return offsets_; }

 private:
  // Most words are short enough to be identified by their slot alone, which avoids two cache
  // misses.
  struct Slot {
    static constexpr size_t kMaxInlineLength = 8;  // the longest word that fits in `end_bytes`

    Slot() = default;
    Slot(std::string_view text, Hash hash);

    std::uint64_t end_bytes = 0;  // the word's first and last bytes
    Hash tag = 0;  // the hash, with min(length, kMaxInlineLength + 1) in the low bits
    Index word = kNone;
  };

  size_t get_home_slot(Hash tag) const { return std::uint64_t{tag} * slots_.size() >> 32; }
  size_t get_next_slot(size_t index) const { return (index + 1) & (slots_.size() - 1); }
  size_t find_slot(std::string_view word, const Slot& query) const {
    for (size_t index = get_home_slot(query.tag);; index = get_next_slot(index)) {
      const Slot& slot = slots_[index];
      if (slot.word == kNone) return index;
      if (slot.tag != query.tag || slot.end_bytes != query.end_bytes) continue;
      if (word.size() <= Slot::kMaxInlineLength || (*this)[slot.word] == word) return index;
    }
  }

  std::string bytes_;
  std::vector<Offset> offsets_{0};
  std::vector<Slot> slots_ = std::vector<Slot>(16);  // size is a power of two; load factor <= 0.5
};

inline Vocabulary::Slot::Slot(std::string_view text, Hash hash)
    : tag((hash * 0x9e3779b1 & ~Hash{15}) | Hash(std::min(text.size(), kMaxInlineLength + 1))) {
  if (text.size() >= 4) {
    std::uint32_t first, last;
    std::memcpy(&first, text.data(), 4);
    std::memcpy(&last, text.data() + text.size() - 4, 4);
    end_bytes = std::uint64_t{first} << 32 | last;
  } else if (!text.empty()) {
    const auto get_byte = [&](size_t index) { return static_cast<std::uint8_t>(text[index]); };
    end_bytes = get_byte(0) << 16 | get_byte(text.size() / 2) << 8 | get_byte(text.size() - 1);
  }
}

}  // namespace nearfield::text
