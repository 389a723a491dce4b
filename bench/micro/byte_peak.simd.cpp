#include "byte_peak.hpp"

#include "base/simd_bytes.hpp"

namespace nearfield::micro {
NEARFIELD_KERNELS_BEGIN
namespace {

// Hides a value from the optimizer, which could otherwise compute equal products once.
[[gnu::always_inline]] inline void make_opaque(Ints& value) {
#ifdef __x86_64__
  asm volatile("" : "+v"(value));
#else
  asm volatile("" : "+w"(value));
#endif
}

template <bool has_dot_product>
size_t run_chains(size_t iteration_count) {
  constexpr size_t kChainCount = has_dot_product ? 12 : 8;
  Ints sums[kChainCount] = {}, left = splat(0x01020304), right = left;
  for (size_t iteration = 0; iteration < iteration_count; ++iteration) {
#pragma GCC unroll 12
    for (size_t chain = 0; chain < kChainCount; ++chain) {
      if constexpr (has_dot_product) {
        sums[chain] = add_byte_products(sums[chain], left, right);
      } else {
        make_opaque(left);
        const Shorts pairs = multiply_byte_pairs(left, right);
        make_opaque(left);
        sums[chain] = add_widened_pairs(sums[chain], pairs + multiply_byte_pairs(left, right));
      }
      make_opaque(sums[chain]);
    }
  }
  return iteration_count * kChainCount * kBytes * (has_dot_product ? 1 : 2);
}

}  // namespace

size_t repeat_byte_products(size_t iteration_count) {
  return (has_byte_dot_product() ? run_chains<true> : run_chains<false>)(iteration_count);
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(repeat_byte_products)
}  // namespace nearfield::micro
