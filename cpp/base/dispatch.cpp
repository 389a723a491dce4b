#include "base/dispatch.hpp"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <string>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#endif

namespace nearfield {
namespace {

SimdLevel detect_cpu_level() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2")) {
    return SimdLevel::baseline;
  }
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return avx512 ? SimdLevel::avx512 : SimdLevel::avx2;
#else
  return SimdLevel::baseline;
#endif
}

bool detect_byte_dot_product([[maybe_unused]] SimdLevel level) {
#if defined(NEARFIELD_MODEL_VNNI)
  return true;
#elif defined(__x86_64__)
  if (level == SimdLevel::avx512) return __builtin_cpu_supports("avx512vnni");
  // Clang 14 has no name for AVX-VNNI, which is bit 4 of EAX in CPUID leaf 7, subleaf 1.
  unsigned eax, ebx, ecx, edx;
  return level == SimdLevel::avx2 && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) &&
         (eax >> 4 & 1);
#elif defined(__linux__)
  return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#elif defined(__ARM_FEATURE_DOTPROD)
  return true;
#else
  return false;
#endif
}

struct SimdLimit {
  SimdLevel level = SimdLevel::avx512;
  bool allows_dot_product = true;
};

SimdLimit read_simd_limit() {
  constexpr std::string_view kSuffix = "+dot";
  const char* value = std::getenv("NEARFIELD_SIMD");
  if (value == nullptr || *value == '\0') return {};
  std::string_view name = value;
  const bool has_suffix = name.ends_with(kSuffix);
  if (has_suffix) name.remove_suffix(kSuffix.size());
  const auto match = std::find(kSimdNames.begin(), kSimdNames.end(), name);
  if (match == kSimdNames.end()) {
    throw std::invalid_argument(
        "NEARFIELD_SIMD must be baseline, avx2 or avx512, optionally followed by +dot, or unset; "
        "got '" +
        std::string(value) + "'");
  }
  return {static_cast<SimdLevel>(match - kSimdNames.begin()), has_suffix};
}

}  // namespace

SimdLevel simd_level() {
  static const SimdLevel level = std::min(detect_cpu_level(), read_simd_limit().level);
  return level;
}

bool has_byte_dot_product() {
  static const bool is_enabled =
      read_simd_limit().allows_dot_product && detect_byte_dot_product(simd_level());
  return is_enabled;
}

}  // namespace nearfield
