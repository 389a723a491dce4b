// Converts the products of byte codes to code scores.
#pragma once

#include "base/simd.hpp"
#include "neighbors/byte_codes.hpp"

namespace nearfield::neighbors {
NEARFIELD_KERNELS_BEGIN

// `Value` is float or Floats. The multiplication is never fused, so that all callers round alike.
template <class Value>
inline Value compute_code_score(Value product, Value scale, Value length, CodeFactors other) {
  const Value score =
      (length + other.length) - keep_in_register(scale * other.scale * (product + product));
  return score > 0 ? score : Value{};
}

// The scores of kWidth columns of `panels` from `first`, given one row of their `products`.
inline Floats compute_panel_scores(const CodePanels& panels, size_t first,
                                   const std::int32_t* products, CodeFactors row) {
  return compute_code_score(__builtin_convertvector(load<Ints>(products + first), Floats),
                            load(panels.scales.data() + first), load(panels.lengths.data() + first),
                            row);
}

// Bit i is set if a[i] <= b[i]. Non-negative floats have the order of their bit patterns.
inline unsigned compare_at_most(Floats a, Floats b) {
  return ~compare_greater((Ints)a, (Ints)b) & ((1u << kWidth) - 1);
}

NEARFIELD_KERNELS_END
}  // namespace nearfield::neighbors
