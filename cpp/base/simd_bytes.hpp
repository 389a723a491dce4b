// Products of 8-bit integers, with one implementation per instruction set.
#pragma once

#include "base/simd.hpp"

NEARFIELD_PUSH_TARGET
namespace nearfield::simd::NEARFIELD_LEVEL {

// The operations take two vectors of bytes, typed as Ints. `right` is signed. `left` is the result
// of to_left_operand(), which subtracts kLeftOperandBias from unsigned bytes.
//   multiply_byte_pairs   left[2i] * right[2i] + left[2i + 1] * right[2i + 1], which must fit 16
//                         bits
//   add_wrapping_pairs    sums[i] + pairs[i] in 16-bit lanes, modulo 2^16
//   add_widened_pairs     sums[i] + pairs[2i] + pairs[2i + 1]
//   add_byte_products     adds the four products of each 32-bit lane to `sums`; requires
//                         has_byte_dot_product()
//
// The additions are inline assembly, since GCC 12 copies the accumulators of their intrinsics
// between registers. Those of add_byte_products would also need one more build of each kernel.
#ifdef __x86_64__

inline constexpr std::int32_t kLeftOperandBias = 0;
inline Ints to_left_operand(Ints bytes) { return bytes; }

inline Shorts multiply_byte_pairs(Ints left, Ints right) {
#if NEARFIELD_VECTOR_BITS == 512
  return (Shorts)_mm512_maddubs_epi16((__m512i)left, (__m512i)right);
#elif NEARFIELD_VECTOR_BITS == 256
  return (Shorts)_mm256_maddubs_epi16((__m256i)left, (__m256i)right);
#else
  using Words = std::uint16_t __attribute__((vector_size(kBytes)));
  return ((Shorts)left & 0xff) * ((Shorts)((Words)right << 8) >> 8) +
         (Shorts)((Words)left >> 8) * ((Shorts)right >> 8);
#endif
}

inline Ints add_wrapping_pairs(Ints sums, Shorts pairs) {
#if NEARFIELD_VECTOR_BITS == 128
  asm("paddw %1, %0" : "+x"(sums) : "x"(pairs));
#else
  asm("vpaddw %1, %0, %0" : "+v"(sums) : "v"(pairs));
#endif
  return sums;
}

inline Ints add_widened_pairs(Ints sums, Shorts pairs) {
  const Ints widened = multiply_pairs(pairs, Shorts{} + 1);
#if NEARFIELD_VECTOR_BITS == 128
  asm("paddd %1, %0" : "+x"(sums) : "x"(widened));
#else
  asm("vpaddd %1, %0, %0" : "+v"(sums) : "v"(widened));
#endif
  return sums;
}

inline Ints add_byte_products(Ints sums, Ints left, Ints right) {
#if NEARFIELD_VECTOR_BITS == 128 || defined(NEARFIELD_MODEL_VNNI)
  // An exact model of vpdpbusd, which tests the VNNI kernels on any CPU. SSE2 never dispatches
  // here.
  for (size_t lane = 0; lane < kWidth; ++lane) {
    for (int shift = 0; shift < 32; shift += 8)
      sums[lane] += std::uint8_t(left[lane] >> shift) * std::int8_t(right[lane] >> shift);
  }
#elif NEARFIELD_VECTOR_BITS == 512
  asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(left), "v"(right));
#else
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(left), "x"(right));
#endif
  return sums;
}

#else

// Arm multiplies two signed operands.
inline constexpr std::int32_t kLeftOperandBias = 128;
inline Ints to_left_operand(Ints bytes) { return (Ints)((uint8x16_t)bytes ^ 0x80); }

inline Shorts multiply_byte_pairs(Ints left, Ints right) {
  const auto a = (int8x16_t)left, b = (int8x16_t)right;
  return vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b));
}

inline Ints add_wrapping_pairs(Ints sums, Shorts pairs) {
  return (Ints)vaddq_u16((uint16x8_t)sums, (uint16x8_t)pairs);
}

inline Ints add_widened_pairs(Ints sums, Shorts pairs) { return vpadalq_s16(sums, pairs); }

inline Ints add_byte_products(Ints sums, Ints left, Ints right) {
  asm(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(left), "w"(right));
  return sums;
}

#endif

}  // namespace nearfield::simd::NEARFIELD_LEVEL
NEARFIELD_POP_TARGET
