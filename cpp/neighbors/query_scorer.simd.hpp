// Scores one query against scattered points: from codes where their error is below 1%, and
// otherwise in float32.
//
//   estimate_scores      writes the scores of the codes; its arrays are padded to kGroupSize
//   min_reliable_score   estimates below this are imprecise
//   refine_score         replaces an imprecise estimate by the float32 score
//   add_error_margin     the highest estimate of a point that may be nearer than the given estimate
#pragma once

#include <cmath>

#include "neighbors/byte_space.hpp"
#include "neighbors/distance.simd.hpp"

namespace nearfield::neighbors {
NEARFIELD_KERNELS_BEGIN

// For a DenseSpace.
template <Norm norm>
class QuantizedScorer {
 public:
  static constexpr size_t kGroupSize = 4;

  QuantizedScorer(const Space& space, const Space& queries, Index query)
      : QuantizedScorer(*space.quantized_points(), *queries.quantized_points(), query) {}

  QuantizedScorer(const QuantizedPoints& points, const QuantizedPoints& source, Index query)
      : points_(points),
        values_(source.values[query]),
        codes_(source.codes[query]),
        score_unit_(1 / static_cast<float>(distance_to_score(norm, points.scale))),
        min_reliable_score_(source.is_clipped[query]
                                ? std::numeric_limits<float>::infinity()
                                : score_unit_ *
                                      (4e4f + 200 * static_cast<float>(points.dimensions))) {}

  void prefetch_code(Index point) const {
    prefetch_row(points_.codes[point], points_.codes.columns * sizeof(Code));
  }
  void prefetch_values(Index point) const {
    prefetch_row(points_.values[point], points_.values.columns * sizeof(float));
  }

  [[gnu::always_inline]] void estimate_scores(const Index* points, size_t count,
                                              float* scores) const {
    for (size_t c = 0; c < count; c += kGroupSize) store(scores + c, score_group(points + c));
  }

  float min_reliable_score() const { return min_reliable_score_; }
  float add_error_margin(float score) const { return 1.02f * score; }

  float refine_score(float approximate_score, Index point) const {
    return approximate_score > min_reliable_score_ && !points_.is_clipped[point]
               ? approximate_score
               : compute_exact_score(point);
  }

  float compute_exact_score(Index point) const {
    return compute_pair_score<norm>(values_, points_.values[point], points_.values.columns);
  }

 private:
  // The score of a clipped point may be much too low.
  [[gnu::always_inline]] Floats4 score_group(const Index* points) const {
    using Words = std::uint16_t __attribute__((vector_size(kBytes)));  // these may wrap around
    using Sums = std::uint32_t __attribute__((vector_size(kBytes)));
    const Code* rows[kGroupSize];
    Sums sums[kGroupSize] = {};
    for (size_t c = 0; c < kGroupSize; ++c) rows[c] = points_.codes[points[c]];
    for (size_t j = 0; j < points_.dimensions; j += 2 * kWidth) {
      const auto query = load<Words>(codes_ + j);
      for (size_t c = 0; c < kGroupSize; ++c) {
        const auto difference = (Shorts)(query - load<Words>(rows[c] + j));
        sums[c] +=
            (Sums)multiply_pairs(difference, norm == Norm::l2 ? difference : difference >> 15 | 1);
      }
    }
    Floats parts[kGroupSize];
    for (size_t c = 0; c < kGroupSize; ++c)
      parts[c] = __builtin_convertvector((Ints)sums[c], Floats);
    return score_unit_ *
           fold(add_pairs(add_pairs(parts[0], parts[1]), add_pairs(parts[2], parts[3])));
  }

  static Floats add_pairs(Floats a, Floats b) {
    return select_even_lanes(a, b) + select_odd_lanes(a, b);
  }

  const QuantizedPoints& points_;
  const float* values_;
  const Code* codes_;
  float score_unit_, min_reliable_score_;
};

// Reused by each thread, because allocating it would take longer than scoring a few points.
struct ByteScorerBuffers {
  Array<std::int8_t> column;
  Matrix<float> values;  // the query and a point
};

// For a ByteSpace. A thread must use one instance at a time.
class ByteScorer {
 public:
  static constexpr size_t kGroupSize = 8;

  ByteScorer(const Space& space, const Space& queries, Index query)
      : space_(static_cast<const ByteSpace&>(space)),
        queries_(static_cast<const ByteSpace&>(queries)),
        codes_(*space_.byte_codes()),
        query_(query),
        factors_(queries_.byte_codes()->factors[query]),
        buffers_(get_buffers(codes_)),
        column_(make_code_column(*queries_.byte_codes(), query, buffers_.column.data())) {}

  void prefetch_code(Index) const {}  // compute_code_scores() prefetches
  void prefetch_values(Index point) const { space_.prefetch_values(point); }

  void estimate_scores(const Index* points, size_t count, float* scores) const {
    std::fill_n(scores + count / 4 * 4, 4, 0.0f);
    compute_code_scores(codes_, {points, count}, column_, factors_, scores);
  }

  // Rounding adds an error with a standard deviation of 0.4 times the scale to a distance.
  float min_reliable_score() const { return 7000 * factors_.scale * factors_.scale; }
  float add_error_margin(float score) const {
    const float distance = std::sqrt(score) + 1.6f * factors_.scale;
    return distance * distance;
  }

  float refine_score(float approximate_score, Index point) {
    return approximate_score > min_reliable_score() ? approximate_score
                                                    : compute_exact_score(point);
  }

  float compute_exact_score(Index point) {
    if (!std::exchange(has_query_values_, true)) queries_.read(query_, buffers_.values[0]);
    space_.read(point, buffers_.values[1]);
    return compute_pair_score<Norm::l2>(buffers_.values[0], buffers_.values[1], codes_.depth);
  }

 private:
  static ByteScorerBuffers& get_buffers(const ByteCodes& codes) {
    thread_local ByteScorerBuffers buffers;
    if (buffers.values.columns < codes.depth)
      buffers = {Array<std::int8_t>(codes.codes.columns), {2, codes.depth}};
    return buffers;
  }

  const ByteSpace &space_, &queries_;
  const ByteCodes& codes_;
  Index query_;
  CodeFactors factors_;
  ByteScorerBuffers& buffers_;
  linalg::ByteColumn column_;
  bool has_query_values_ = false;
};

NEARFIELD_KERNELS_END
}  // namespace nearfield::neighbors
