#include "neighbors/projection_tree.hpp"

#include <cmath>

#include "base/simd.hpp"

namespace nearfield::neighbors {
NEARFIELD_KERNELS_BEGIN
namespace {

using structures::ProjectedPoint;

constexpr size_t kSampleSize = 64;

// A row of the sketch, held in registers.
template <size_t kVectorCount>
struct SketchRow {
  Floats parts[kVectorCount] = {};

  SketchRow() = default;
  explicit SketchRow(const float* row) {
    for (size_t v = 0; v < kVectorCount; ++v) parts[v] = load(row + v * kWidth);
  }
  void add(const SketchRow& other, float factor) {
    for (size_t v = 0; v < kVectorCount; ++v) parts[v] += factor * other.parts[v];
  }
  float dot(const SketchRow& other) const {
    Floats total = {};
    for (size_t v = 0; v < kVectorCount; ++v) total += parts[v] * other.parts[v];
    return sum(total);
  }
  // Scales the largest magnitude to 1. Unlike the norm, it cannot overflow.
  void rescale() {
    Floats lane_maxima = splat(1e-30f);
    for (const Floats part : parts) lane_maxima = max(lane_maxima, max(part, -part));
    float max_magnitude = lane_maxima[0];
    for (size_t lane = 1; lane < kWidth; ++lane)
      max_magnitude = std::max<float>(max_magnitude, lane_maxima[lane]);
    for (Floats& part : parts) part *= 1 / max_magnitude;
  }
};

template <size_t kVectorCount>
void project_points(MatrixView<const float> sketch, std::span<ProjectedPoint> node,
                    size_t power_iterations, Random random) {
  using Row = SketchRow<kVectorCount>;
  const auto draw_row = [&] { return sketch[node[random.next_below(node.size())].point()]; };

  const size_t sample_size = std::min(node.size(), kSampleSize);
  const float* sample[kSampleSize];
  Row mean;
  for (size_t i = 0; i < sample_size; ++i) {
    sample[i] = sample_size == node.size() ? sketch[node[i].point()] : draw_row();
    mean.add(Row(sample[i]), 1 / static_cast<float>(sample_size));
  }
  const auto center_row = [&](size_t i) {
    Row row(sample[i]);
    row.add(mean, -1);
    return row;
  };

  // A random linear combination of the centered sample is zero only if all its points are equal.
  Row direction;
  for (size_t i = 0; i < sample_size; ++i) direction.add(center_row(i), random.uniform() - 0.5f);
  direction.rescale();
  for (size_t step = 0; step < power_iterations; ++step) {
    Row next_direction;
    for (size_t i = 0; i < sample_size; ++i)
      next_direction.add(center_row(i), center_row(i).dot(direction));
    direction = next_direction;
    direction.rescale();
  }
  for (ProjectedPoint& item : node) item = {Row(sketch[item.point()]).dot(direction), item.point()};
}

}  // namespace

void project_node(MatrixView<const float> sketch, std::span<ProjectedPoint> node,
                  size_t power_iterations, Random random) {
  static_assert(kSketchColumns == 2 * kLanes);
  if (sketch.columns == kLanes)
    return project_points<kVectors>(sketch, node, power_iterations, random);
  project_points<2 * kVectors>(sketch, node, power_iterations, random);
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(project_node)
}  // namespace nearfield::neighbors
