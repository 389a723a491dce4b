#include "manifold/largevis_step.hpp"

#include "base/simd.hpp"
#include "manifold/layout.hpp"

namespace nearfield::manifold {
NEARFIELD_KERNELS_BEGIN
namespace {

// Both values are those of the reference implementation.
constexpr float kSoftening = 0.1f;
constexpr float kMaxGradient = 5;

constexpr size_t kCacheBytes = 256 << 10;
constexpr size_t kPoolStride = NegativeSamples::kPoolStride;

// kWidth vertices, one per lane.
template <size_t axis_count>
struct VertexBatch {
  Floats position[axis_count];
  Floats gradient[axis_count];  // of the current step
  Floats gamma_over_importance;

  // Sets `gradient` to the gradient of ln f, for f = 1 / (1 + d^2).
  [[gnu::always_inline]] void set_attraction(const float* layout, const Index* neighbors) {
    gather_points<axis_count, get_stride(axis_count)>(layout, neighbors, gradient);
    Floats inverse_kernel = splat(1.0f);
    for (size_t axis = 0; axis < axis_count; ++axis) {
      gradient[axis] -= position[axis];
      inverse_kernel += gradient[axis] * gradient[axis];
    }
    const Floats coefficient = 2 * reciprocal(inverse_kernel);
    for (size_t axis = 0; axis < axis_count; ++axis) gradient[axis] *= coefficient;
  }

  // Adds the gradient of gamma ln(1 - f), softened at the pole d = 0.
  [[gnu::always_inline]] void add_repulsion(const float* pool, float gamma) {
    Floats displacement[axis_count], softened_distance = splat(kSoftening);
    for (size_t axis = 0; axis < axis_count; ++axis) {
      displacement[axis] = position[axis] - load(pool + axis * kPoolStride);
      softened_distance += displacement[axis] * displacement[axis];
    }
    const Floats weight =
        gamma + gamma_over_importance * load(pool + get_stride(axis_count) * kPoolStride);
    const Floats coefficient =
        weight * reciprocal(softened_distance * (softened_distance + (1 - kSoftening)));
    for (size_t axis = 0; axis < axis_count; ++axis) {
      gradient[axis] += coefficient * displacement[axis];
    }
  }

  // The reference implementation clips each term. Few steps have two large terms, so this clips
  // their sum instead.
  [[gnu::always_inline]] void apply_gradient(float learning_rate) {
    for (size_t axis = 0; axis < axis_count; ++axis) {
      position[axis] +=
          learning_rate * min(max(gradient[axis], splat(-kMaxGradient)), splat(kMaxGradient));
    }
  }
};

// Each step depends on the previous one, so `batch_count` batches are interleaved to hide latency.
template <size_t axis_count, size_t batch_count>
void update_batches(const RoundParameters& round, size_t first_vertex, size_t end,
                    MatrixView<float> next_layout) {
  const float *const layout = round.layout.data, *const pool = round.negatives.pool().data;
  const float gamma = round.gamma, learning_rate = round.learning_rate;
  VertexBatch<axis_count> batches[batch_count];
  size_t batch_begins[batch_count];
  for (size_t batch = 0; batch < batch_count; ++batch) {
    batch_begins[batch] =
        first_vertex + batch * kWidth < end ? first_vertex + batch * kWidth : first_vertex;
    Index vertices[kWidth];
    for (size_t lane = 0; lane < kWidth; ++lane) {
      vertices[lane] = Index(std::min(batch_begins[batch] + lane, end - 1));
    }
    gather_points<axis_count, get_stride(axis_count)>(layout, vertices, batches[batch].position);
    batches[batch].gamma_over_importance =
        gamma / load(round.negatives.importance_weights() + batch_begins[batch]);
  }

  // Unless the layout fits in the cache, prefetch the neighbor positions of the next call.
  constexpr size_t kBlocksAhead = ceil_div(batch_count * kWidth, kLanes);
  const bool should_prefetch =
      round.layout.rows * round.layout.columns * sizeof(float) > kCacheBytes &&
      first_vertex + 2 * kBlocksAhead * kLanes < round.layout.rows;

  size_t pool_offset =
      Random(round.seed, 0, first_vertex).next_below(NegativeSamples::kPoolSize / kWidth) * kWidth;
  for (size_t step = round.first_step; step < round.first_step + round.step_count; ++step) {
    for (size_t batch = 0; batch < batch_count; ++batch) {
      const Index* const neighbors = round.edges.get_neighbors(batch_begins[batch] / kLanes, step) +
                                     batch_begins[batch] % kLanes;
      // Prefetch a later block non-temporally, so that it does not evict the layout.
      __builtin_prefetch(neighbors + 4 * EdgeSamples::kSlotCount * kLanes, 0, 0);
      for (size_t lane = 0; should_prefetch && lane < kWidth; ++lane) {
        const Index future_neighbor =
            neighbors[kBlocksAhead * EdgeSamples::kSlotCount * kLanes + lane];
        __builtin_prefetch(layout +
                           get_stride(axis_count) * static_cast<std::uint32_t>(future_neighbor));
      }
      batches[batch].set_attraction(layout, neighbors);
    }
    for (size_t negative = 0; negative < round.negatives_per_step; ++negative) {
      pool_offset = (pool_offset + kWidth) % NegativeSamples::kPoolSize;
      for (size_t batch = 0; batch < batch_count; ++batch) {
        batches[batch].add_repulsion(pool + pool_offset, gamma);
      }
    }
    for (size_t batch = 0; batch < batch_count; ++batch) {
      batches[batch].apply_gradient(learning_rate);
    }
  }

  for (size_t batch = 0; batch < batch_count; ++batch) {
    float positions[axis_count][kWidth];
    for (size_t axis = 0; axis < axis_count; ++axis) {
      store(positions[axis], batches[batch].position[axis]);
    }
    for (size_t vertex = first_vertex + batch * kWidth, lane = 0; lane < kWidth && vertex < end;
         ++vertex, ++lane) {
      for (size_t axis = 0; axis < axis_count; ++axis) {
        next_layout[vertex][axis] = positions[axis][lane];
      }
    }
  }
}

template <size_t axis_count>
void update_range(const RoundParameters& round, size_t begin, size_t end,
                  MatrixView<float> next_layout) {
  constexpr size_t kBatchCount = axis_count <= 4 ? 2 : 1;
  for (size_t first_vertex = begin; first_vertex < end; first_vertex += kBatchCount * kWidth) {
    update_batches<axis_count, kBatchCount>(round, first_vertex, end, next_layout);
  }
}

}  // namespace

void run_largevis_steps(const RoundParameters& round, size_t begin, size_t end,
                        MatrixView<float> next_layout) {
  constexpr std::array kEvenDimensionKernels{update_range<2>,  update_range<4>,  update_range<6>,
                                             update_range<8>,  update_range<10>, update_range<12>,
                                             update_range<14>, update_range<16>};
  (round.dimensions == 3 ? update_range<3> : kEvenDimensionKernels[(round.dimensions - 1) / 2])(
      round, begin, end, next_layout);
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(run_largevis_steps)
}  // namespace nearfield::manifold
