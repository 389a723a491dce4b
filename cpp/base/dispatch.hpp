// Run-time dispatch of kernels to the CPU's instruction set.
#pragma once

#include <array>
#include <string_view>
#include <utility>

namespace nearfield {

enum class SimdLevel { baseline, avx2, avx512 };
inline constexpr std::array<std::string_view, 3> kSimdNames{"baseline", "avx2", "avx512"};

// Returns the highest level that the CPU supports, limited by NEARFIELD_SIMD. The first call caches
// the result, or throws invalid_argument if that variable is not the name of a level.
SimdLevel simd_level();

// Returns whether the CPU has an 8-bit dot product at simd_level(): AVX-512 VNNI, AVX-VNNI or Arm's
// sdot. If NEARFIELD_SIMD is set, the name of the level must also have the suffix "+dot".
bool has_byte_dot_product();

// A function that is compiled once per SIMD level and dispatched when called. A header declares it
// as `extern const Kernel<...> name`; a .simd.cpp file defines it (see simd_levels.hpp).
template <class Signature>
struct Kernel;

template <class Result, class... Arguments>
struct Kernel<Result(Arguments...)> {
  std::array<Result (*)(Arguments...), kSimdNames.size()> implementations;

  Result operator()(Arguments... arguments) const {
    static const auto level = static_cast<size_t>(simd_level());
    return implementations[level](std::forward<Arguments>(arguments)...);
  }
};

}  // namespace nearfield
