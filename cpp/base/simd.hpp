// Vector types of the target's native width. Only this file and simd_bytes.hpp use intrinsics.
#pragma once

#include <cstdint>
#include <cstring>
#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#else
#error "nearfield needs an x86-64 or a 64-bit Arm processor"
#endif

#include "base/array.hpp"
#include "base/simd_levels.hpp"

namespace nearfield::simd {
// For each 8-lane mask, the indices of its set lanes, one per byte.
inline constexpr auto kSelectedLanes = [] {
  std::array<std::uint64_t, 256> table{};
  for (unsigned mask = 0; mask < table.size(); ++mask) {
    for (unsigned lane = 8; lane-- > 0;) {
      if (mask >> lane & 1) table[mask] = table[mask] << 8 | lane;
    }
  }
  return table;
}();
}  // namespace nearfield::simd

NEARFIELD_PUSH_TARGET
namespace nearfield::simd::NEARFIELD_LEVEL {

inline constexpr size_t kBytes = NEARFIELD_VECTOR_BITS / 8;
inline constexpr size_t kWidth = kBytes / sizeof(float);
inline constexpr size_t kDoubles = kBytes / sizeof(double);
inline constexpr size_t kVectors = kLanes / kWidth;  // vectors in a block of kLanes

using Floats = float __attribute__((vector_size(kBytes)));
using Doubles = double __attribute__((vector_size(kBytes)));
using Ints = std::int32_t __attribute__((vector_size(kBytes)));  // also the result of comparisons
using Longs = std::int64_t __attribute__((vector_size(kBytes)));
using Shorts = std::int16_t __attribute__((vector_size(kBytes)));
using Floats4 = float __attribute__((vector_size(16)));  // a point in up to four dimensions

template <class T>
using NativeVector = std::conditional_t<std::is_same_v<T, float>, Floats, Doubles>;

template <class Vector = Floats>
inline Vector load(const void* source) {
  Vector vector;
  std::memcpy(&vector, source, sizeof vector);
  return vector;
}

template <class Vector>
inline void store(void* destination, Vector vector) {
  std::memcpy(destination, &vector, sizeof vector);
}

// Subtracting zero changes no bit, so the compiler emits a plain broadcast.
inline Floats splat(float value) { return value - Floats{}; }
inline Doubles splat(double value) { return value - Doubles{}; }
inline Ints splat(std::int32_t value) { return value - Ints{}; }

inline Ints get_lane_indices() {
  static constexpr std::int32_t kIndices[kLanes] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                    8, 9, 10, 11, 12, 13, 14, 15};
  return load<Ints>(kIndices);
}

// Prevents the compiler from reloading `x` from memory at each use, and from fusing the
// multiplication that produced `x` into an addition.
template <class Vector>
inline Vector keep_in_register(Vector x) {
#ifdef __x86_64__
  asm("" : "+v"(x));
#else
  asm("" : "+w"(x));
#endif
  return x;
}

inline Floats abs(Floats x) { return (Floats)((Ints)x & 0x7fffffff); }

// Returns `values` with the lanes of index >= count set to zero. `count` may be out of range.
inline Floats keep_first_lanes(Floats values, std::int32_t count) {
  return (Floats)((Ints)values & (get_lane_indices() < count));
}

// Operations with one implementation per instruction set:
//   min, max            lane-wise; no argument may be NaN
//   reciprocal          1 / x, accurate to at least 11 bits
//   multiply_pairs      a[2i] * b[2i] + a[2i + 1] * b[2i + 1], widened to 32 bits
//   compare_greater     a mask whose bit i is set if a[i] > b[i]
//   fold                the sum of a vector's 128-bit parts
//   concat_parts        the vector whose 128-bit parts are part(0), part(1), ...
//   select_even_lanes   within each 128-bit part, the even lanes of a, then those of b
//   select_odd_lanes    within each 128-bit part, the odd lanes of a, then those of b
#if NEARFIELD_VECTOR_BITS == 512

inline Floats min(Floats a, Floats b) { return _mm512_maskz_min_ps(0xffff, a, b); }
inline Floats max(Floats a, Floats b) { return _mm512_maskz_max_ps(0xffff, a, b); }
inline Doubles min(Doubles a, Doubles b) { return _mm512_maskz_min_pd(0xff, a, b); }
inline Doubles max(Doubles a, Doubles b) { return _mm512_maskz_max_pd(0xff, a, b); }
inline Floats reciprocal(Floats x) { return _mm512_maskz_rcp14_ps(0xffff, x); }
inline Ints multiply_pairs(Shorts a, Shorts b) {
  return (Ints)_mm512_madd_epi16((__m512i)a, (__m512i)b);
}
inline unsigned compare_greater(Ints a, Ints b) {
  return _mm512_cmpgt_epi32_mask((__m512i)a, (__m512i)b);
}
inline Floats4 fold(Floats x) {
  const __m256 half = __builtin_shufflevector(x, x, 0, 1, 2, 3, 4, 5, 6, 7) +
                      __builtin_shufflevector(x, x, 8, 9, 10, 11, 12, 13, 14, 15);
  return _mm256_castps256_ps128(half) + _mm256_extractf128_ps(half, 1);
}
template <class GetPart>
inline Floats concat_parts(GetPart part) {
  return __builtin_shufflevector(_mm256_set_m128(part(1), part(0)),
                                 _mm256_set_m128(part(3), part(2)), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9,
                                 10, 11, 12, 13, 14, 15);
}
inline Floats select_even_lanes(Floats a, Floats b) {
  return _mm512_maskz_shuffle_ps(0xffff, a, b, 0x88);
}
inline Floats select_odd_lanes(Floats a, Floats b) {
  return _mm512_maskz_shuffle_ps(0xffff, a, b, 0xdd);
}

#elif NEARFIELD_VECTOR_BITS == 256

inline Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
inline Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
inline Doubles min(Doubles a, Doubles b) { return _mm256_min_pd(a, b); }
inline Doubles max(Doubles a, Doubles b) { return _mm256_max_pd(a, b); }
inline Floats reciprocal(Floats x) { return _mm256_rcp_ps(x); }
inline Ints multiply_pairs(Shorts a, Shorts b) {
  return (Ints)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}
inline unsigned compare_greater(Ints a, Ints b) { return _mm256_movemask_ps((Floats)(a > b)); }
inline Floats4 fold(Floats x) { return _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1); }
template <class GetPart>
inline Floats concat_parts(GetPart part) {
  return _mm256_set_m128(part(1), part(0));
}
inline Floats select_even_lanes(Floats a, Floats b) { return _mm256_shuffle_ps(a, b, 0x88); }
inline Floats select_odd_lanes(Floats a, Floats b) { return _mm256_shuffle_ps(a, b, 0xdd); }

#else

#ifdef __x86_64__
inline Doubles min(Doubles a, Doubles b) { return _mm_min_pd(a, b); }
inline Doubles max(Doubles a, Doubles b) { return _mm_max_pd(a, b); }
inline Floats reciprocal(Floats x) { return _mm_rcp_ps(x); }
inline Ints multiply_pairs(Shorts a, Shorts b) {
  return (Ints)_mm_madd_epi16((__m128i)a, (__m128i)b);
}
inline unsigned compare_greater(Ints a, Ints b) { return _mm_movemask_ps((Floats)(a > b)); }
#else
inline Doubles min(Doubles a, Doubles b) { return vminq_f64(a, b); }
inline Doubles max(Doubles a, Doubles b) { return vmaxq_f64(a, b); }
inline Floats reciprocal(Floats x) {
  const float32x4_t estimate = vrecpeq_f32(x);
  return estimate * vrecpsq_f32(x, estimate);
}
inline Ints multiply_pairs(Shorts a, Shorts b) {
  return vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
}
inline unsigned compare_greater(Ints a, Ints b) { return vaddvq_s32((a > b) & Ints{1, 2, 4, 8}); }
#endif
inline Floats4 fold(Floats x) { return x; }
template <class GetPart>
inline Floats concat_parts(GetPart part) {
  return part(0);
}
inline Floats select_even_lanes(Floats a, Floats b) {
  return __builtin_shufflevector(a, b, 0, 2, 4, 6);
}
inline Floats select_odd_lanes(Floats a, Floats b) {
  return __builtin_shufflevector(a, b, 1, 3, 5, 7);
}

#endif

#ifdef __x86_64__
inline Floats4 min(Floats4 a, Floats4 b) { return _mm_min_ps(a, b); }
inline Floats4 max(Floats4 a, Floats4 b) { return _mm_max_ps(a, b); }
#else
inline Floats4 min(Floats4 a, Floats4 b) { return vminq_f32(a, b); }
inline Floats4 max(Floats4 a, Floats4 b) { return vmaxq_f32(a, b); }
#endif

inline float sum4(Floats4 x) {
  x += __builtin_shufflevector(x, x, 2, 3, 2, 3);
  return x[0] + x[1];
}
inline float sum(Floats x) { return sum4(fold(x)); }

inline double sum(Doubles x) {
#if NEARFIELD_VECTOR_BITS == 512
  const auto half =
      __builtin_shufflevector(x, x, 0, 1, 2, 3) + __builtin_shufflevector(x, x, 4, 5, 6, 7);
#else
  const Doubles half = x;
#endif
#if NEARFIELD_VECTOR_BITS > 128
  const auto pair =
      __builtin_shufflevector(half, half, 0, 1) + __builtin_shufflevector(half, half, 2, 3);
#else
  const Doubles pair = half;
#endif
  return pair[0] + pair[1];
}

// Loads kDoubles floats as doubles. GCC would split a generic conversion into two instructions.
inline Doubles load_widened(const float* source) {
#if NEARFIELD_VECTOR_BITS == 512
  return _mm512_maskz_cvtps_pd(0xff, _mm256_loadu_ps(source));
#elif NEARFIELD_VECTOR_BITS == 256
  return _mm256_cvtps_pd(_mm_loadu_ps(source));
#else
  return Doubles{source[0], source[1]};
#endif
}

// Returns the last lane of `previous`, followed by all but the last lane of `current`.
inline Doubles shift_in_last_lane(Doubles previous, Doubles current) {
#if NEARFIELD_VECTOR_BITS == 512
  return __builtin_shufflevector(previous, current, 7, 8, 9, 10, 11, 12, 13, 14);
#elif NEARFIELD_VECTOR_BITS == 256
  return __builtin_shufflevector(previous, current, 3, 4, 5, 6);
#else
  return __builtin_shufflevector(previous, current, 1, 2);
#endif
}

// Returns the inclusive prefix sums of the lanes.
inline Floats compute_prefix_sums(Floats x) {
  const Floats zero{};
#if NEARFIELD_VECTOR_BITS == 512
  x += __builtin_shufflevector(zero, x, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29,
                               30);
  x += __builtin_shufflevector(zero, x, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28,
                               29);
  x += __builtin_shufflevector(zero, x, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26,
                               27);
  return x + __builtin_shufflevector(zero, x, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                     22, 23);
#elif NEARFIELD_VECTOR_BITS == 256
  x += (Floats)_mm256_slli_si256((__m256i)x, 4);
  x += (Floats)_mm256_slli_si256((__m256i)x, 8);
  const Floats part_totals = _mm256_permute_ps(x, 0xff);
  return x + __builtin_shufflevector(zero, part_totals, 0, 1, 2, 3, 8, 9, 10, 11);
#else
  x += __builtin_shufflevector(zero, x, 3, 4, 5, 6);
  return x + __builtin_shufflevector(zero, x, 2, 3, 4, 5);
#endif
}

// Loads kWidth 16-bit counts as floats.
inline Floats load_counts(const std::uint16_t* source) {
#if NEARFIELD_VECTOR_BITS == 512
  const auto widened = (Ints)_mm512_maskz_cvtepu16_epi32(0xffff, load<__m256i>(source));
#elif NEARFIELD_VECTOR_BITS == 256
  const auto widened = (Ints)_mm256_cvtepu16_epi32(load<__m128i>(source));
#else
  const Ints widened{source[0], source[1], source[2], source[3]};
#endif
  return __builtin_convertvector(widened, Floats);
}

// Loads kWidth IEEE binary16 values as floats. The conversion is exact.
inline Floats load_float16(const std::uint16_t* source) {
#if NEARFIELD_VECTOR_BITS == 512
  return _mm512_maskz_cvtph_ps(0xffff, load<__m256i>(source));
#elif defined(__aarch64__)
  return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(source)));
#else
  // These levels do not include F16C. Sign extension copies the sign to bit 31.
#if NEARFIELD_VECTOR_BITS == 256
  const auto bits = (Ints)_mm256_cvtepi16_epi32(load<__m128i>(source));
#else
  const __m128i packed = _mm_loadu_si64(source);
  const Ints bits = (Ints)_mm_unpacklo_epi16(packed, packed) >> 16;
#endif
  const Ints magnitude = bits & 0x7fff;
  const Ints rebiased = (magnitude << 13) + ((127 - 15) << 23);
  const Ints normal = rebiased | ((magnitude > 0x7bff) & 0x7f800000);  // or infinite, or NaN
  const auto subnormal = (Ints)(__builtin_convertvector(magnitude, Floats) * 0x1p-24f);
  const Ints is_normal = magnitude > 0x3ff;
  return (Floats)((normal & is_normal) | (subnormal & ~is_normal) | (bits & INT32_MIN));
#endif
}

inline Doubles sqrt(Doubles x) {
  for (size_t lane = 0; lane < kDoubles; ++lane) x[lane] = __builtin_sqrt(x[lane]);
  return x;
}

// Returns a mask whose bit i is set if bit indices[i] of the bit array `words` is 0.
inline unsigned find_unset_bits(const std::uint32_t* words, const Index* indices) {
#if NEARFIELD_VECTOR_BITS > 128
  const auto bit_indices = load<Ints>(indices);
#if NEARFIELD_VECTOR_BITS == 512
  const auto gathered =
      (Ints)_mm512_mask_i32gather_epi32(__m512i{}, 0xffff, (__m512i)(bit_indices >> 5), words, 4);
#else
  const auto gathered =
      (Ints)_mm256_i32gather_epi32((const int*)words, (__m256i)(bit_indices >> 5), 4);
#endif
  return compare_greater(splat(1), gathered >> (bit_indices & 31) & 1);
#else
  unsigned mask = 0;
  for (size_t lane = kWidth; lane-- > 0;) {
    const auto bit_index = static_cast<std::uint32_t>(indices[lane]);
    mask = 2 * mask + (~words[bit_index / 32] >> bit_index % 32 & 1);
  }
  return mask;
#endif
}

// Stores the lanes that `mask` selects contiguously and returns their count. May write a full
// vector.
template <class Item, class Vector>
inline size_t store_selected(Item* destination, Vector values, unsigned mask) {
#if NEARFIELD_VECTOR_BITS == 512
  store(destination, _mm512_maskz_compress_epi32(static_cast<__mmask16>(mask), (__m512i)values));
  return __builtin_popcount(mask);
#elif NEARFIELD_VECTOR_BITS == 256
  const __m256i lanes = _mm256_cvtepu8_epi32(_mm_loadu_si64(&kSelectedLanes[mask]));
  store(destination, _mm256_permutevar8x32_epi32((__m256i)values, lanes));
  return __builtin_popcount(mask);
#else
  size_t count = 0;
  for (size_t lane = 0; lane < kWidth; ++lane) {
    destination[count] = values[lane];
    count += mask >> lane & 1;
  }
  return count;
#endif
}

// Gathers the coordinates of kWidth points, one point per lane. Each point has `stride` floats,
// which must be even. Loads and shuffles are faster than gather instructions on most CPUs.
template <size_t dimensions, size_t stride>
inline void gather_points(const float* points, const Index* indices,
                          Floats (&coordinates)[dimensions]) {
  using Pairs = double __attribute__((vector_size(16)));
  for (size_t axis = 0; axis < dimensions; axis += 2) {
    const auto load_pair = [&](size_t lane) {
      return load<double>(points + stride * static_cast<std::uint32_t>(indices[lane]) + axis);
    };
    const Floats first = concat_parts(
        [&](size_t part) { return (Floats4)Pairs{load_pair(4 * part), load_pair(4 * part + 1)}; });
    const Floats second = concat_parts([&](size_t part) {
      return (Floats4)Pairs{load_pair(4 * part + 2), load_pair(4 * part + 3)};
    });
    coordinates[axis] = select_even_lanes(first, second);
    if (axis + 1 < dimensions) coordinates[axis + 1] = select_odd_lanes(first, second);
  }
}

}  // namespace nearfield::simd::NEARFIELD_LEVEL
NEARFIELD_POP_TARGET
