// Samples a discrete distribution in constant time per draw with the alias method (Walker 1977).
#pragma once

#include "base/random.hpp"

namespace nearfield::structures {

class AliasSampler {
 public:
  // `weights` must be finite and non-negative, with at least one positive value.
  explicit AliasSampler(std::span<const float> weights);

  Index operator()(Random& random) const {
    const __uint128_t product = static_cast<__uint128_t>(random.next_bits()) * bins_.size();
    const auto bin_index = static_cast<Index>(product >> 64);
    const Bin bin = bins_[bin_index];
    return static_cast<std::uint32_t>(product >> 32) < bin.threshold ? bin_index : bin.alias;
  }

 private:
  // Bins are equally likely. A bin returns its index with probability `threshold` / 2^32, and
  // `alias` otherwise.
  struct Bin {
    std::uint32_t threshold;
    Index alias;
  };
  Array<Bin> bins_;
};

}  // namespace nearfield::structures
