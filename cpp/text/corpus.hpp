// A corpus, tokenized once: the distinct tokens are in memory, and their sequence is on disk.
#pragma once

#include "base/parallel.hpp"
#include "text/spool.hpp"
#include "text/texts.hpp"
#include "text/vocabulary.hpp"

namespace nearfield::text {

inline constexpr Index kEndOfText = -1;

struct Corpus {
  explicit Corpus(std::string directory) : spool(std::move(directory)) {}

  // Assigns token IDs in order of first occurrence, independently of the thread count.
  void add(Context& context, const Tokenizer& tokenizer, const TextBatch& batch);

  // Calls visit(token ID or kEndOfText) for each item of the spool, in order.
  template <class Visit>
  void scan(Context& context, Visit visit) const {
    constexpr size_t kBlockSize = 1 << 14;
    std::vector<Index> block;
    for (size_t offset = 0, end = spool.size(); offset < end; offset += kBlockSize) {
      block.resize(std::min(kBlockSize, end - offset));
      spool.read(offset, block);
      for (const Index token : block) visit(token);
      context.progress.poll();
    }
  }

  Vocabulary tokens;
  std::vector<std::int64_t> counts;  // occurrences of each token
  size_t text_count = 0;
  Spool spool;
};

}  // namespace nearfield::text
