// A balanced space-partitioning tree that is stored implicitly as a permutation of the points.
//
// Each node splits at the largest power of two below its size. Every aligned run of 2^j points in
// the final order is therefore a node, and fills complete SIMD vectors.
#pragma once

#include <bit>
#include <functional>

#include "base/parallel.hpp"

namespace nearfield::structures {

// A point index and its projection onto its node's split direction, packed so that one integer
// comparison orders by projection and then by index.
class ProjectedPoint {
 public:
  ProjectedPoint() = default;
  ProjectedPoint(float projection, Index point) {
    const auto bits = std::bit_cast<std::uint32_t>(projection);
    const std::uint32_t sortable_bits = bits ^ ((0u - (bits >> 31)) | 0x80000000u);
    bits_ = std::uint64_t{sortable_bits} << 32 | static_cast<std::uint32_t>(point);
  }
  Index point() const { return static_cast<Index>(bits_); }
  bool operator<(ProjectedPoint other) const { return bits_ < other.bits_; }

 private:
  std::uint64_t bits_;
};

// Chooses a node's split direction and sets the projection of each of its points. `node_id` is
// unique within a tree, for seeding random numbers. Called concurrently from several threads.
using Projector = std::function<void(std::span<ProjectedPoint> node, std::uint64_t node_id)>;

// Permutes `order` into tree order, splitting until no node has more than `leaf_size` points.
void build_median_tree(Context& context, std::span<Index> order, size_t leaf_size,
                       const Projector& project);

}  // namespace nearfield::structures
