// Multi-head self-attention within one sequence, in float32.
#pragma once

#include "base/array.hpp"
#include "base/dispatch.hpp"

namespace nearfield::text {

// The shape of the heads, and scratch memory for one of them. Queries are processed in blocks,
// one per lane, so that the softmax needs no horizontal operation and stays in the cache.
struct AttentionWorkspace {
  static constexpr size_t kBlockSize = 2 * kLanes;

  AttentionWorkspace(size_t head_count, size_t head_size, size_t max_length)
      : head_count(head_count),
        head_size(head_size),
        keys(max_length, head_size),
        values(max_length, round_up(head_size, kLanes), 0),
        queries(head_size, kBlockSize, 0),
        scores(max_length, kBlockSize),
        outputs(kBlockSize, values.columns) {}

  size_t head_count, head_size;
  Matrix<float> keys, values, queries, scores, outputs;
};

// A row of `tokens` holds the queries of all heads, then their keys, then their values. The queries
// are replaced by the outputs.
extern const Kernel<void(MatrixView<float> tokens, AttentionWorkspace& workspace)> apply_attention;

}  // namespace nearfield::text
