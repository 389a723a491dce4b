// The set of points that a block has visited.
#pragma once

#include <bit>
#include <vector>

#include "base/array.hpp"
#include "base/dispatch.hpp"

namespace nearfield::neighbors {

// Sets the bits of the points in the given `rows` of `table`, appends those whose bit was clear at
// `end`, and returns the new end. May write one element past the new end.
extern const Kernel<Index*(MatrixView<const Index> table, std::span<const Index> rows,
                           std::uint32_t* bits, Index* end)>
    insert_unvisited;

// A cache-resident bitset, with a list of its points in insertion order. Clearing it takes time
// proportional to the number of points in the set.
class VisitedSet {
 public:
  // One word of the bitset. Points are numbered by locality, so a set packs into few words.
  struct Word {
    std::uint32_t index, bits;
  };

  explicit VisitedSet(size_t point_count)
      : bits_(ceil_div(point_count, 32), 0),
        points_(point_count + 1),
        end_(points_.data()),
        new_begin_(end_) {}

  void add(std::span<const Index> points) {
    const Index row = 0;
    add_rows({points.data(), 1, points.size()}, {&row, 1});
  }
  void add_rows(MatrixView<const Index> table, std::span<const Index> rows) {
    end_ = insert_unvisited(table, rows, bits_.data(), end_);
  }

  bool contains(std::uint32_t point) const { return bits_[point / 32] >> point % 32 & 1; }

  // Treats the points in [begin, end) as visited until clear_range(). take_new() does not return
  // them.
  void exclude_range(size_t begin, size_t end) {
    if (begin == end) return;
    const size_t first = begin / 32, last = (end - 1) / 32;
    const std::uint32_t first_bits = ~0u << begin % 32, last_bits = ~0u >> (31 - (end - 1) % 32);
    bits_[first] |= first == last ? first_bits & last_bits : first_bits;
    if (first == last) return;
    std::fill(&bits_[first + 1], &bits_[last], ~0u);
    bits_[last] |= last_bits;
  }

  // Call it together with clear(), since it clears whole words.
  void clear_range(size_t begin, size_t end) {
    std::fill(bits_.data() + begin / 32, bits_.data() + ceil_div(end, 32), 0);
  }

  // Returns the points inserted since the last call.
  std::span<const Index> take_new() { return {std::exchange(new_begin_, end_), end_}; }

  // Fills an empty set from packed words. take_new() does not return their points.
  void unpack(std::span<const Word> words) {
    for (const Word word : words) bits_[word.index] = word.bits;
    words_.assign(words.begin(), words.end());
  }

  // Clears the set, and returns its packed words. The result is valid until the next unpack().
  std::span<const Word> pack() {
    for (Word& word : words_) word.bits = std::exchange(bits_[word.index], 0);
    size_t word_count = words_.size();
    words_.resize(word_count + (end_ - points_.data()));
    for (const std::uint32_t point : std::span(points_.data(), end_)) {
      const std::uint32_t bits = std::exchange(bits_[point / 32], 0);
      words_[word_count] = {point / 32, bits};
      word_count += bits != 0;
    }
    end_ = new_begin_ = points_.data();
    return {words_.data(), word_count};
  }

  void clear() {
    for (const std::uint32_t point : std::span(points_.data(), end_)) bits_[point / 32] = 0;
    end_ = new_begin_ = points_.data();
  }

 private:
  Array<std::uint32_t> bits_;
  Array<Index> points_;
  Index *end_, *new_begin_;
  std::vector<Word> words_;
};

}  // namespace nearfield::neighbors
