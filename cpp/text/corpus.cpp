#include "text/corpus.hpp"

namespace nearfield::text {
namespace {

// The token IDs of one task's parts. Threads only read Corpus::tokens. A token that is absent from
// it gets a local ID in `new_tokens`, and is encoded as kEndOfText - 1 - local ID.
struct EncodedChunk {
  std::vector<Index> tokens;
  Vocabulary new_tokens;
};

}  // namespace

void Corpus::add(Context& context, const Tokenizer& tokenizer, const TextBatch& batch) {
  constexpr size_t kTaskBytes = 1 << 16;
  const std::vector<TextBatch::Part>& parts = batch.parts();
  const size_t grain = 1 + kTaskBytes * parts.size() / (batch.byte_count() + 1);
  std::vector<EncodedChunk> encoded_chunks(ceil_div(parts.size(), grain));
  parallel_for(context, parts.size(), grain, [&](Chunk chunk) {
    EncodedChunk local;
    local.tokens.reserve(kTaskBytes / 4);
    std::string scratch;
    for (size_t part_index = chunk.begin; part_index < chunk.end; ++part_index) {
      batch.for_each_token(parts[part_index], tokenizer, scratch, [&](std::string_view token) {
        const Index token_id = tokens.find(token);
        local.tokens.push_back(token_id != kNone ? token_id
                                                 : kEndOfText - 1 - local.new_tokens.add(token));
      });
      if (parts[part_index].is_last) local.tokens.push_back(kEndOfText);
    }
    encoded_chunks[chunk.index] = std::move(local);
  });

  std::vector<Index> global_ids;
  for (EncodedChunk& local : encoded_chunks) {
    global_ids.resize(local.new_tokens.size());
    for (size_t i = 0; i < global_ids.size(); ++i) global_ids[i] = tokens.add(local.new_tokens[i]);
    counts.resize(tokens.size());
    for (Index& token : local.tokens) {
      if (token < kEndOfText) token = global_ids[kEndOfText - 1 - token];
      if (token != kEndOfText) ++counts[token];
      text_count += token == kEndOfText;
    }
    spool.append(local.tokens);
    context.progress.poll();
  }
}

}  // namespace nearfield::text
