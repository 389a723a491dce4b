#include "text/examples.hpp"

namespace nearfield::text {
namespace {

// Sizes in 4-byte items.
constexpr size_t kBlockSize = 1 << 10;
constexpr size_t kWriteBufferSize = 1 << 18;
constexpr size_t kShuffleBufferSize = 1 << 23;

}  // namespace

void ExampleStore::add(std::span<const Index> labels, std::span<const TrainingTerm> terms) {
  if (const size_t total_size = spool_.size() + write_buffer_.size();
      total_size >= block_offsets_.back() + kBlockSize) {
    block_offsets_.push_back(total_size);
  }
  write_buffer_.insert(write_buffer_.end(), {Index(labels.size()), Index(terms.size())});
  write_buffer_.insert(write_buffer_.end(), labels.begin(), labels.end());
  size_t offset = write_buffer_.size();
  write_buffer_.resize(offset + 3 * terms.size());
  for (const TrainingTerm& term : terms) {
    write_buffer_[offset++] = term.row;
    write_buffer_[offset++] = std::bit_cast<Index>(term.weight);
    write_buffer_[offset++] = std::bit_cast<Index>(term.gain);
  }
  if (write_buffer_.size() >= kWriteBufferSize) {
    spool_.append(write_buffer_);
    write_buffer_.clear();
  }
}

void ExampleStore::load_blocks(Context& context, std::span<const Index> blocks) {
  shuffle_buffer_.clear();
  for (const size_t block : blocks) {
    const size_t end =
        block + 1 < block_offsets_.size() ? block_offsets_[block + 1] : spool_.size();
    const size_t block_size = end - block_offsets_[block];
    shuffle_buffer_.resize(shuffle_buffer_.size() + block_size);
    spool_.read(block_offsets_[block], std::span(shuffle_buffer_).last(block_size));
    context.progress.poll();
  }
  buffered_examples_.clear();
  for (const Index* record = shuffle_buffer_.data();
       record < shuffle_buffer_.data() + shuffle_buffer_.size();
       record = buffered_examples_.back().end()) {
    buffered_examples_.push_back({record});
  }
}

void ExampleStore::for_each_shuffle_buffer(
    Context& context, Random random, const std::function<void(std::span<const Example>)>& train) {
  spool_.append(std::exchange(write_buffer_, {}));
  Array<Index> blocks = make_identity_permutation(block_offsets_.size());
  const size_t buffer_count = std::min(blocks.size(), ceil_div(spool_.size(), kShuffleBufferSize));
  if (buffer_count > 1) shuffle<Index>(blocks, random);
  shuffle_buffer_.reserve(std::min(spool_.size(), kShuffleBufferSize + kShuffleBufferSize / 8));
  for (size_t buffer_index = 0; buffer_index < buffer_count; ++buffer_index) {
    const size_t begin = buffer_index * blocks.size() / buffer_count,
                 end = (buffer_index + 1) * blocks.size() / buffer_count;
    if (buffer_count > 1 || buffered_examples_.empty()) {
      load_blocks(context, {blocks.data() + begin, end - begin});
    }
    shuffle<Example>(buffered_examples_, random);
    train(buffered_examples_);
  }
}

}  // namespace nearfield::text
