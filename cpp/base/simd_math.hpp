// Vectorized exponentials and logarithms.
#pragma once

#include "base/simd.hpp"

NEARFIELD_PUSH_TARGET
namespace nearfield::simd::NEARFIELD_LEVEL {

// Returns e^x for x <= 0, with a relative error of 3e-6. For x < -80 it returns e^-80.
inline Floats exp_negative(Floats x) {
  const Floats log2_result = max(x, splat(-80.0f)) * 1.44269504f;
  const Ints exponent = __builtin_convertvector(log2_result - 0.5f, Ints);
  const Floats remainder = (log2_result - __builtin_convertvector(exponent, Floats)) * 0.69314718f;
  const Floats series =
      1.0f +
      remainder *
          (1.0f +
           remainder * (0.5f + remainder * (1 / 6.0f +
                                            remainder * (1 / 24.0f +
                                                         remainder * (1 / 120.0f +
                                                                      remainder * (1 / 720.0f))))));
  return (Floats)((Ints)series + exponent * (1 << 23));
}

// Returns ln x for positive x, from the series of 2 artanh((m - 1) / (m + 1)) for the mantissa m.
// The result is finite at x = 0.
inline Floats log(Floats x) {
  constexpr std::int32_t kSqrtHalfBits = 0x3f3504f3;
  const Ints exponent = ((Ints)x - kSqrtHalfBits) >> 23;
  const Floats mantissa = (Floats)((Ints)x - exponent * (1 << 23));
  const Floats s = (mantissa - 1.0f) / (mantissa + 1.0f);
  const Floats z = s * s;
  return __builtin_convertvector(exponent, Floats) * 0.69314718f +
         s * (2.0f + z * (2 / 3.0f + z * (2 / 5.0f + z * (2 / 7.0f))));
}

// Adding this constant rounds a double to the nearest integer, stored in the low mantissa bits.
inline constexpr double kRoundingConstant = 0x1.8p52;

// Returns e^x for x <= 0, accurate to rounding error, or 0 for x < min_x. With the default min_x,
// no product of two results is subnormal, which would be slow.
inline Doubles exp_negative(Doubles x, double min_x = -200) {
  const Doubles rounded = x * 1.4426950408889634 + kRoundingConstant,
                exponent = rounded - kRoundingConstant;
  const Doubles remainder = x - exponent * 0x1.62e42feep-1 - exponent * 0x1.a39ef35793c76p-33;
  Doubles series = splat(1 / 479001600.0);
  for (const double factorial :
       {39916800, 3628800, 362880, 40320, 5040, 720, 120, 24, 6, 2, 1, 1}) {
    series = series * remainder + 1 / factorial;
  }
  using Bits = std::uint64_t __attribute__((vector_size(kBytes)));
  return (Doubles)((Longs)((Bits)series + ((Bits)rounded << 52)) & ~(Longs)(x < min_x));
}

// Returns ln x for positive x, accurate to rounding error, from the same series as for floats.
inline Doubles log(Doubles x) {
  const Longs exponent = ((Longs)x - 0x3fe6a09e667f3bcd) >> 52;
  const Doubles mantissa = (Doubles)((Longs)x - exponent * (std::int64_t{1} << 52));
  const Doubles s = (mantissa - 1.0) / (mantissa + 1.0), z = s * s;
  Doubles series = splat(2 / 21.0);
  for (int odd = 19; odd > 0; odd -= 2) series = series * z + 2.0 / odd;
  return ((Doubles)(exponent + (Longs)splat(kRoundingConstant)) - kRoundingConstant) *
             0.6931471805599453 +
         s * series;
}

}  // namespace nearfield::simd::NEARFIELD_LEVEL
NEARFIELD_POP_TARGET
