// The output layer: the targets (words or labels) that a model predicts, and the loss.
#pragma once

#include <optional>
#include <vector>

#include "structures/alias_sampler.hpp"

namespace nearfield::text {

enum class Loss { hierarchical = 1, negative, softmax, one_vs_all };  // fastText's numeric codes

// The root-to-leaf path of each target in a Huffman tree. A step is 2 * output row + branch bit.
class HuffmanPaths {
 public:
  // Builds the tree on `weights`, which has at least two items. Each additional target, up to
  // `target_count`, splits the leaf of an existing one, so previously trained rows remain valid.
  HuffmanPaths(std::span<const double> weights, size_t target_count);

  std::span<const Index> operator[](Index target) const {
    return {steps_.data() + offsets_[target], steps_.data() + offsets_[target + 1]};
  }

 private:
  std::vector<Offset> offsets_{0};
  std::vector<Index> steps_;
};

struct OutputLayer {
  // `counts` holds the current frequency of each target. `tree_weights` is passed to HuffmanPaths.
  OutputLayer(Loss loss, size_t negative_count, std::span<const double> counts,
              std::span<const double> tree_weights);

  Loss loss;
  size_t target_count, negative_count;
  std::optional<HuffmanPaths> paths;                      // for the hierarchical loss
  std::optional<structures::AliasSampler> noise_sampler;  // proportional to count^0.75
};

}  // namespace nearfield::text
