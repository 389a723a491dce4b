// The trainable weight tables, and their deterministic parallel update.
//
// Training proceeds in rounds. During a round, each shard modifies private copies of the rows that
// it writes. The deltas are then merged in an order that does not depend on timing.
#pragma once

#include <cstring>

#include "base/dispatch.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"

namespace nearfield::text {

inline constexpr size_t kMaxShardCount = 64;  // one bit per shard in a writer mask

// One shard's copy-on-write view of a table. Row pointers stay valid until the round ends.
class alignas(128) ShardBuffer {
 public:
  ShardBuffer(MatrixView<float> table, bool copies_rows);

  const float* get_row(Index row) const {
    return slots_.size() && slots_[row] >= 0 ? copies_[slots_[row]] : table_[row];
  }

  float* get_mutable_row(Index row) {
    if (!slots_.size()) return table_[row];
    if (slots_[row] < 0) {
      slots_[row] = static_cast<Index>(copy_count_);
      written_rows_[copy_count_] = row;
      if (copy_count_ + 4 < copies_.rows) prefetch<true>(copies_[copy_count_ + 4], table_.columns);
      std::memcpy(copies_[copy_count_++], table_[row], table_.columns * sizeof(float));
    }
    return copies_[slots_[row]];
  }

  // A row is prefetched in two stages, several iterations apart: its slot, and then its values.
  void prefetch_slot(Index row) const { prefetch(slots_.data() + (slots_.size() ? row : 0)); }
  void prefetch_row(Index row) const { prefetch(get_row(row), table_.columns); }

  std::span<const Index> written_rows() const { return {written_rows_.data(), copy_count_}; }
  void reset();

 private:
  MatrixView<float> table_;
  Array<Index> slots_;  // each row's index in copies_, or -1; empty if rows are not copied
  Array<Index> written_rows_;
  Matrix<float> copies_;  // only the touched pages use physical memory
  size_t copy_count_ = 0;
};

// Rows are zero-padded to a multiple of kLanes.
struct WeightTable {
  WeightTable(size_t row_count, size_t dimension_count, size_t shard_count);

  // Sets row r to initial_values[initial_rows[r]] if that index exists and is not negative, and
  // otherwise to uniform random values in ±bound.
  void initialize(Context& context, MatrixView<const float> initial_values,
                  std::span<const Index> initial_rows, float bound, std::uint64_t seed);

  // Returns the values without padding. Throws std::overflow_error if training diverged.
  Matrix<float> release_values(Context& context) &&;

  size_t dimension_count;
  Matrix<float> values;
  std::vector<ShardBuffer> shard_buffers;
  Array<std::uint64_t> writer_masks;  // per row, the shards that wrote it in this round
};

// Merges the written rows that are assigned to `shard` into table.values.
extern const Kernel<void(WeightTable& table, size_t shard)> merge_shard_buffer;

struct Weights {
  WeightTable input, output;

  // Calls work(chunk, input buffer, output buffer) for each shard, and then merges the buffers.
  // chunk.index is the shard index.
  template <class Work>
  void run_round(Context& context, const Work& work) {
    const size_t shard_count = input.shard_buffers.size();
    parallel_for(context, shard_count, 1, [&](Chunk chunk) {
      for (WeightTable* table : {&input, &output}) table->shard_buffers[chunk.index].reset();
      work(chunk, input.shard_buffers[chunk.index], output.shard_buffers[chunk.index]);
      for (WeightTable* table : {&input, &output}) {
        for (const Index row : table->shard_buffers[chunk.index].written_rows()) {
          __atomic_fetch_or(&table->writer_masks[row], std::uint64_t{1} << chunk.index,
                            __ATOMIC_RELAXED);
        }
      }
    });
    parallel_for(context, shard_count, 1, [&](Chunk chunk) {
      for (WeightTable* table : {&input, &output}) merge_shard_buffer(*table, chunk.index);
    });
  }
};

// The model that training resumes from. Any field may be empty.
struct InitialModel {
  std::span<const Index> feature_rows;  // input row or kNone, for a prefix of the features
  MatrixView<const float> input, output;
};

struct TrainedModel {
  Array<Index> feature_rows;  // input row of each feature, or kNone
  Matrix<float> input, output;
  std::vector<double> epoch_losses;  // mean loss per prediction
};

// A total loss in nats, and the number of predictions that it covers.
struct LossSum {
  double total = 0, prediction_count = 0;

  LossSum& operator+=(const LossSum& other) {
    total += other.total, prediction_count += other.prediction_count;
    return *this;
  }
};

// Returns the mean loss per prediction. Throws std::overflow_error if it is not finite.
double compute_mean_loss(std::span<const LossSum> shard_losses);

}  // namespace nearfield::text
