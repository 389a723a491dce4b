// The processor's peak rate of 8-bit multiply-adds.
#pragma once

#include "base/array.hpp"
#include "base/dispatch.hpp"

namespace nearfield::micro {

// Runs independent chains of the tile's instructions on registers. Returns the multiply-add count.
extern const Kernel<size_t(size_t iteration_count)> repeat_byte_products;

}  // namespace nearfield::micro
