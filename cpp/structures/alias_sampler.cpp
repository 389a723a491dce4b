#include "structures/alias_sampler.hpp"

#include <numeric>
#include <vector>

namespace nearfield::structures {

// Fills the bin of each underfull item from an overfull item, which becomes its alias (Vose 1991).
AliasSampler::AliasSampler(std::span<const float> weights) : bins_(weights.size()) {
  const double mean_weight = std::accumulate(weights.begin(), weights.end(), 0.0) / weights.size();
  std::vector<double> scaled_weights(weights.size());
  std::vector<Index> underfull, overfull;
  for (size_t item = 0; item < weights.size(); ++item) {
    scaled_weights[item] = weights[item] / mean_weight;
    bins_[item] = {0, static_cast<Index>(item)};
    (scaled_weights[item] < 1 ? underfull : overfull).push_back(static_cast<Index>(item));
  }
  while (!underfull.empty() && !overfull.empty()) {
    const Index recipient = underfull.back(), donor = overfull.back();
    underfull.pop_back();
    bins_[recipient] = {static_cast<std::uint32_t>(scaled_weights[recipient] * 0x1p32), donor};
    scaled_weights[donor] -= 1 - scaled_weights[recipient];
    if (scaled_weights[donor] < 1) {
      overfull.pop_back();
      underfull.push_back(donor);
    }
  }
}

}  // namespace nearfield::structures
