#include "structures/huffman_coder.hpp"

#include <bit>
#include <cstring>
#include <stdexcept>
#include <string>

namespace nearfield::structures {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kPollInterval = 1 << 20;

// Stores a full 64-bit word per write to avoid a branch. The buffer needs 8 bytes of padding.
class BitWriter {
 public:
  static constexpr Index kMaxBitCount = 56;

  explicit BitWriter(std::uint8_t* bytes) : output_(bytes) {}

  void write(std::uint64_t bits, Index bit_count) {
    word_ = word_ << bit_count | bits;
    pending_bit_count_ += bit_count;
    const std::uint64_t bytes = __builtin_bswap64(word_ << (64 - pending_bit_count_));
    std::memcpy(output_, &bytes, sizeof bytes);
    output_ += pending_bit_count_ / 8;
    pending_bit_count_ %= 8;
  }

 private:
  std::uint8_t* output_;
  std::uint64_t word_ = 0;
  unsigned pending_bit_count_ = 0;
};

// Returns at least 57 bits from `bit_offset`, most significant first, zero-padded after `message`.
std::uint64_t peek_bits(std::span<const std::uint8_t> message, size_t bit_offset) {
  std::uint64_t word = 0;
  if (bit_offset / 8 + sizeof word <= message.size()) [[likely]] {
    std::memcpy(&word, &message[bit_offset / 8], sizeof word);
  } else if (bit_offset / 8 < message.size()) {
    std::memcpy(&word, &message[bit_offset / 8], message.size() - bit_offset / 8);
  }
  return __builtin_bswap64(word) << bit_offset % 8;
}

[[noreturn]] void throw_invalid_message(size_t byte_count) {
  throw std::invalid_argument("message of " + std::to_string(byte_count) +
                              " byte(s) is truncated, corrupt or encoded with a different tree");
}

}  // namespace

HuffmanCoder::HuffmanCoder(HuffmanTree tree)
    : tree_(std::move(tree)),
      codes_(tree_.root() + 1),
      decode_table_(1 << kPeekBits, DecodeEntry{-1, 1}) {
  for (Index node = tree_.root(); !tree_.is_leaf(node); --node) {
    for (const bool bit : {false, true}) {
      const Index child = tree_.child(node, bit);
      if (child < 0) continue;
      codes_[child] = codes_[node] << 1 | bit;
      const Index depth = tree_.depth(child);
      const Index unused_bit_count = static_cast<Index>(kPeekBits) - depth;
      if (unused_bit_count == 0 || (unused_bit_count > 0 && tree_.is_leaf(child))) {
        std::fill_n(&decode_table_[codes_[child] << unused_bit_count], 1 << unused_bit_count,
                    DecodeEntry{child, depth});
      }
    }
  }
}

Array<std::uint8_t> HuffmanCoder::encode(Context& context, std::span<const Index> symbols) const {
  size_t bit_count = 0;
  for (const Index symbol : symbols) bit_count += tree_.depth(symbol);
  Array<std::uint8_t> bytes(bit_count / 8 + 1 + sizeof(std::uint64_t));
  BitWriter writer(bytes.data());
  for (size_t i = 0; i < symbols.size(); ++i) {
    if (i % kPollInterval == 0) context.progress.poll();
    const Index length = tree_.depth(symbols[i]);
    if (length <= BitWriter::kMaxBitCount) [[likely]] {
      writer.write(codes_[symbols[i]], length);
    } else {
      for (const HuffmanTree::Step step : tree_.get_path(symbols[i])) writer.write(step.bit, 1);
      context.progress.poll();
    }
  }
  writer.write(1, 1);
  return make_copy(std::span<const std::uint8_t>{bytes.data(), bit_count / 8 + 1});
}

std::vector<Index> HuffmanCoder::decode(Context& context,
                                        std::span<const std::uint8_t> message) const {
  if (message.empty() || message.back() == 0) throw_invalid_message(message.size());
  const size_t end_offset = 8 * message.size() - 1 - std::countr_zero(message.back());
  std::vector<Index> symbols;
  symbols.reserve(2 * message.size());
  size_t bit_offset = 0;
  for (size_t iteration = 0; bit_offset < end_offset; ++iteration) {
    if (iteration % kPollInterval == 0) context.progress.poll();
    // One word provides five table lookups. A code longer than kPeekBits forces a reload.
    std::uint64_t word = peek_bits(message, bit_offset);
    for (size_t remaining_lookups = 57 / kPeekBits;
         remaining_lookups > 0 && bit_offset < end_offset; --remaining_lookups) {
      auto [node, bit_count] = decode_table_[word >> (64 - kPeekBits)];
      word <<= bit_count;
      bit_offset += bit_count;
      if (node < 0) throw_invalid_message(message.size());
      for (; !tree_.is_leaf(node); remaining_lookups = 1)
        node = tree_.child(node, peek_bits(message, bit_offset++) >> 63);
      symbols.push_back(node);
    }
  }
  if (bit_offset != end_offset) throw_invalid_message(message.size());
  return symbols;
}

}  // namespace nearfield::structures
