#include "text/output_layer.hpp"

#include <bit>

#include "structures/huffman_tree.hpp"

namespace nearfield::text {

// Additional targets are added in generations that double the target count. In a generation that
// starts with n targets, target t splits the leaf of target 2n - 1 - t at row t - 1. So the rarest
// leaves are split first, and a path grows by one step per generation.
HuffmanPaths::HuffmanPaths(std::span<const double> weights, size_t target_count) {
  const structures::HuffmanTree tree(weights);
  const size_t initial_count = weights.size();
  for (size_t target = 0; target < target_count; ++target) {
    size_t generation_size = initial_count;
    if (target < initial_count) {
      for (const auto [node, bit] : tree.get_path(static_cast<Index>(target))) {
        steps_.push_back(static_cast<Index>(2 * (node - initial_count) + bit));
      }
    } else {
      generation_size *= std::bit_floor(target / initial_count);
      const auto split_step = static_cast<Index>(2 * (target - 1));
      for (Offset offset = offsets_[2 * generation_size - 1 - target]; steps_[offset] != split_step;
           ++offset) {
        steps_.push_back(steps_[offset]);
      }
      steps_.push_back(split_step + 1);
      generation_size *= 2;
    }
    for (; 2 * generation_size - 1 - target < target_count; generation_size *= 2) {
      steps_.push_back(static_cast<Index>(2 * (2 * generation_size - 2 - target)));
    }
    offsets_.push_back(std::ssize(steps_));
  }
}

OutputLayer::OutputLayer(Loss loss, size_t negative_count, std::span<const double> counts,
                         std::span<const double> tree_weights)
    : loss(loss), target_count(counts.size()), negative_count(negative_count) {
  if (loss == Loss::hierarchical) paths.emplace(tree_weights, target_count);
  if (loss == Loss::negative) {
    std::vector<float> weights;
    for (const double count : counts) weights.push_back(static_cast<float>(std::pow(count, 0.75)));
    noise_sampler.emplace(weights);
  }
}

}  // namespace nearfield::text
