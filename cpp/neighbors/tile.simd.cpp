#include "neighbors/tile.hpp"

#include <cmath>

#include "neighbors/distance.simd.hpp"

namespace nearfield::neighbors {
NEARFIELD_KERNELS_BEGIN
namespace {

constexpr size_t kGroupSize = 8 / kVectors;  // candidates whose sums fit in registers together
constexpr size_t kStripSize = 32;            // candidates screened before any is scored

// Summed over all pairs of dimensions, this is (norm(a) + norm(b) - score(a, b)) / 2, where a
// code's norm is its squared length under l2, and the sum of its entries under l1.
template <Norm norm>
inline Ints compute_overlap(Shorts a, Shorts b) {
  if constexpr (norm == Norm::l2) return multiply_pairs(a, b);
  return multiply_pairs(a < b ? a : b, Shorts{} + 1);
}

struct Limits {
  alignas(64) std::int32_t lanes[kLanes];
};

// Candidate c can enter lane q's list only if overlap(q, c) - norm(c) / 2 exceeds the lane's limit.
Limits compute_screening_limits(const QueryBlock& queries, const TopKSelector& top_k) {
  const QuantizedPoints& source = queries.source;
  const auto score_to_distance = [&](float score) {
    return source.norm == Norm::l2 ? std::sqrt(score) : score;
  };
  // Quantization moves each entry of the two codes by at most 0.5. The 1 covers float32 rounding.
  const float rounding_margin = score_to_distance(static_cast<float>(source.dimensions)) + 1;
  Limits limits;
  std::fill_n(limits.lanes, kLanes, std::numeric_limits<std::int32_t>::max());
  for (size_t lane = 0; lane < queries.query_count; ++lane) {
    const double radius =
        score_to_distance(top_k.worst_score(lane)) * source.scale * 1.0001f + rounding_margin;
    const double limit =
        source.half_norms[queries.points[lane]] - distance_to_score(source.norm, radius) / 2 - 2;
    limits.lanes[lane] = static_cast<std::int32_t>(std::max(limit, -2147483648.0));
  }
  return limits;
}

// Writes, for each of kGroupSize candidates, the mask of the lanes whose limit it exceeds.
template <Norm norm>
[[gnu::always_inline]] inline void screen_candidates(const QuantizedPoints& points,
                                                     const QueryBlock& queries,
                                                     const Index* candidates, const Limits& limits,
                                                     std::uint16_t* lane_masks) {
  const Code* codes[kGroupSize];
  Ints sums[kGroupSize][kVectors];
  for (size_t c = 0; c < kGroupSize; ++c) {
    codes[c] = points.codes[candidates[c]];
    for (size_t v = 0; v < kVectors; ++v) sums[c][v] = splat(-points.half_norms[candidates[c]]);
  }
  const Code* lanes = queries.codes[0];
  for (size_t pair = 0; pair < queries.codes.rows; ++pair, lanes += 2 * kLanes) {
    for (size_t c = 0; c < kGroupSize; ++c) {
      const auto code_pair = (Shorts)splat(load<std::int32_t>(codes[c] + 2 * pair));
      for (size_t v = 0; v < kVectors; ++v) {
        sums[c][v] += compute_overlap<norm>(load<Shorts>(lanes + 2 * v * kWidth), code_pair);
      }
    }
  }
  for (size_t c = 0; c < kGroupSize; ++c) {
    unsigned bits = 0;
    for (size_t v = 0; v < kVectors; ++v) {
      bits |= compare_greater(sums[c][v], load<Ints>(limits.lanes + v * kWidth)) << (v * kWidth);
    }
    lane_masks[c] = static_cast<std::uint16_t>(bits);
  }
}

// Neither rescaling nor clamping increases a distance, so a clipped code still gives a lower bound.
template <Norm norm>
void quantize_rows(QuantizedPoints& points, size_t begin, size_t end) {
  const Array<float> origin(points.values.columns, 0.0f);
  const float bound = get_code_bound(norm, points.dimensions);
  for (size_t row = begin; row < end; ++row) {
    const float* const values = points.values[row];
    points.lengths[row] = compute_pair_score<norm>(values, origin.data(), origin.size());
    const float scale =
        norm == Norm::l1 ? points.scale
                         : std::min(points.scale, bound / std::sqrt(points.lengths[row] + 1e-30f));
    Code* const codes = points.codes[row];
    Ints lane_norms = {}, overflow_mask = {};
    for (size_t j = 0; j < origin.size(); j += kWidth) {
      const Floats scaled = load(values + j) * scale;
      const Floats clamped = min(max(scaled, splat(-bound)), splat(bound));
      const Ints code =
          __builtin_convertvector(clamped + (clamped < 0 ? splat(-0.5f) : splat(0.5f)), Ints);
      using Codes = Code __attribute__((vector_size(kBytes / 2)));
      store(codes + j, __builtin_convertvector(code, Codes));
      lane_norms += norm == Norm::l2 ? code * code : code;
      overflow_mask |= abs(scaled) > std::min(bound, 16383.0f);
    }
    std::fill(codes + origin.size(), codes + points.codes.columns, 0);
    std::int32_t code_norm = 0;
    for (size_t lane = 0; lane < kWidth; ++lane) code_norm += lane_norms[lane];
    points.half_norms[row] = code_norm / 2;
    points.is_clipped[row] = scale < points.scale || compare_greater(Ints{}, overflow_mask) != 0;
  }
}

template <Norm norm>
void scan_quantized(const QuantizedPoints& points, const QueryBlock& queries,
                    std::span<const Index> candidates, TopKSelector& top_k) {
  const bool is_self_search = &queries.source == &points;
  Limits limits = compute_screening_limits(queries, top_k);
  size_t version = top_k.version();
  // The hardware prefetches consecutive codes, and few of those candidates need their values.
  const bool is_consecutive =
      !candidates.empty() &&
      size_t(candidates.back() - candidates.front()) + 1 == candidates.size();
  for (size_t begin = 0; begin < candidates.size(); begin += kStripSize) {
    if (version != top_k.version()) {
      limits = compute_screening_limits(queries, top_k);
      version = top_k.version();
    }
    const size_t count = std::min(kStripSize, candidates.size() - begin);
    Index strip[kStripSize];
    for (size_t c = 0; c < kStripSize; ++c) strip[c] = candidates[begin + std::min(c, count - 1)];

    std::uint16_t lane_masks[kStripSize] = {};
    for (size_t c = 0; c < count; c += kGroupSize) {
      screen_candidates<norm>(points, queries, strip + c, limits, lane_masks + c);
      if (is_consecutive) continue;
      const size_t prefetch_begin = begin + c + 16;
      for (size_t next = prefetch_begin;
           next < std::min(prefetch_begin + kGroupSize, candidates.size()); ++next) {
        prefetch_row(points.codes[candidates[next]], points.codes.columns * sizeof(Code));
      }
      for (size_t screened = c; screened < c + kGroupSize; ++screened) {
        const Index prefetched_point = lane_masks[screened] != 0 ? strip[screened] : strip[0];
        prefetch_row(points.values[prefetched_point], points.values.columns * sizeof(float));
      }
    }
    std::fill(lane_masks + count, lane_masks + kStripSize, 0);

    // Listing the pairs first lets their distances be computed with no branch between them.
    std::uint16_t pairs[kStripSize * kLanes];
    size_t pair_count = 0;
    for (size_t c = 0; c < kStripSize; c += 4) {
      for (auto bits = load<std::uint64_t>(lane_masks + c); bits != 0; bits &= bits - 1) {
        pairs[pair_count++] = static_cast<std::uint16_t>(c * kLanes + std::countr_zero(bits));
      }
    }
    for (size_t p = 0; is_consecutive && p < pair_count; ++p)
      __builtin_prefetch(points.values[strip[pairs[p] / kLanes]]);
    Key keys[kStripSize * kLanes];
    for (size_t p = 0; p < pair_count; ++p) {
      const Index query = queries.points[pairs[p] % kLanes], candidate = strip[pairs[p] / kLanes];
      const float score = compute_pair_score<norm>(queries.source.values[query],
                                                   points.values[candidate], points.values.columns);
      keys[p] = is_self_search && query == candidate ? kEmptyKey : make_key(score, candidate);
    }
    for (size_t p = 0; p < pair_count; ++p) top_k.push(pairs[p] % kLanes, keys[p]);
    // If float32 scoring is expensive, merge early to tighten the limits for the next strip.
    if (pair_count * points.dimensions > 12000) top_k.merge();
  }
}

// With few dimensions, computing all scores in float32 is cheaper than screening the codes. The
// terms are added in the same order as in compute_pair_score().
template <Norm norm, size_t dimensions>
void scan_low_dimensional(const QuantizedPoints& points, const QueryBlock& queries,
                          std::span<const Index> candidates, TopKSelector& top_k) {
  constexpr size_t kBatchSize = 16;
  const bool is_self_search = &queries.source == &points;
  alignas(64) float coordinates[dimensions][kLanes] = {}, worst_scores[kLanes] = {};
  for (size_t lane = 0; lane < queries.query_count; ++lane) {
    const float* const values = queries.source.values[queries.points[lane]];
    for (size_t axis = 0; axis < dimensions; ++axis) coordinates[axis][lane] = values[axis];
  }
  const unsigned active_lanes = (1u << queries.query_count) - 1;
  for (size_t begin = 0; begin < candidates.size(); begin += kBatchSize) {
    const size_t count = std::min(kBatchSize, candidates.size() - begin);
    for (size_t lane = 0; lane < kLanes; ++lane) worst_scores[lane] = top_k.worst_score(lane);
    alignas(64) float scores[kBatchSize * kLanes];
    std::uint16_t masks[kBatchSize] = {};
    for (size_t c = 0; c < count; ++c) {
      const float* const values = points.values[candidates[begin + c]];
      unsigned rejected = 0;
      for (size_t v = 0; v < kVectors; ++v) {
        Floats terms[5];
        for (size_t axis = 0; axis < dimensions; ++axis) {
          const Floats difference = load(coordinates[axis] + v * kWidth) - values[axis];
          terms[axis] =
              keep_in_register(norm == Norm::l2 ? difference * difference : abs(difference));
        }
        if constexpr (dimensions > 4) terms[0] += terms[4];
        if constexpr (dimensions > 2) terms[0] += terms[2];
        if constexpr (dimensions > 3) terms[1] += terms[3];
        if constexpr (dimensions > 1) terms[0] += terms[1];
        store(scores + c * kLanes + v * kWidth, terms[0]);
        rejected |= compare_greater((Ints)terms[0], load<Ints>(worst_scores + v * kWidth))
                    << (v * kWidth);
      }
      masks[c] = static_cast<std::uint16_t>(active_lanes & ~rejected);
    }
    for (size_t c = 0; c < count; c += 4) {
      for (auto bits = load<std::uint64_t>(masks + c); bits != 0; bits &= bits - 1) {
        const size_t pair = c * kLanes + std::countr_zero(bits), lane = pair % kLanes;
        const Index candidate = candidates[begin + pair / kLanes];
        const bool is_self = is_self_search && queries.points[lane] == candidate;
        top_k.push(lane, is_self ? kEmptyKey : make_key(scores[pair], candidate));
      }
    }
  }
}

template <Norm norm>
auto select_scan(size_t dimensions) {
  switch (dimensions) {
    case 1:
      return &scan_low_dimensional<norm, 1>;
    case 2:
      return &scan_low_dimensional<norm, 2>;
    case 3:
      return &scan_low_dimensional<norm, 3>;
    case 4:
      return &scan_low_dimensional<norm, 4>;
    case 5:
      return &scan_low_dimensional<norm, 5>;
    default:
      return &scan_quantized<norm>;
  }
}

}  // namespace

void quantize_points(QuantizedPoints& points, size_t begin, size_t end) {
  (points.norm == Norm::l2 ? quantize_rows<Norm::l2> : quantize_rows<Norm::l1>)(points, begin, end);
}

void scan_tile(const QuantizedPoints& points, const QueryBlock& queries,
               std::span<const Index> candidates, TopKSelector& top_k) {
  const auto kernel = points.norm == Norm::l2 ? select_scan<Norm::l2>(points.dimensions)
                                              : select_scan<Norm::l1>(points.dimensions);
  kernel(points, queries, candidates, top_k);
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(quantize_points)
NEARFIELD_EXPORT(scan_tile)
}  // namespace nearfield::neighbors
