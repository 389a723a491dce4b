// Table-driven Huffman encoding and decoding.
//
// A message is the concatenated codes of its symbols, most significant bit first, followed by a
// terminator: a 1 bit and zero padding to the byte boundary.
#pragma once

#include "base/parallel.hpp"
#include "structures/huffman_tree.hpp"

namespace nearfield::structures {

class HuffmanCoder {
 public:
  explicit HuffmanCoder(HuffmanTree tree);

  const HuffmanTree& tree() const { return tree_; }

  // Each of `symbols` must be less than tree().symbol_count().
  Array<std::uint8_t> encode(Context& context, std::span<const Index> symbols) const;

  // Throws std::invalid_argument unless `message` is complete codes followed by the terminator.
  std::vector<Index> decode(Context& context, std::span<const std::uint8_t> message) const;

 private:
  static constexpr size_t kPeekBits = 11;

  // The node that the next kPeekBits bits reach from the root, and the number of bits consumed,
  // which is smaller if they reach a leaf early.
  struct DecodeEntry {
    Index node, bit_count;
  };

  HuffmanTree tree_;
  std::vector<std::uint64_t> codes_;  // the last 64 bits of each node's code
  std::vector<DecodeEntry> decode_table_;
};

}  // namespace nearfield::structures
