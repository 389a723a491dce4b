#include "manifold/attraction.hpp"

#include "base/simd_math.hpp"
#include "manifold/layout.hpp"

namespace nearfield::manifold {
NEARFIELD_KERNELS_BEGIN
namespace {

// The displacements of one point from kWidth neighbors, one neighbor per lane.
template <size_t stride>
struct Displacements {
  Floats components[get_axis_count(stride)];
  Floats inverse_kernel = splat(1.0f);  // 1 + d^2

  [[gnu::always_inline]] Displacements(const float* layout, const float* point,
                                       const Index* neighbors) {
    gather_points<get_axis_count(stride), stride>(layout, neighbors, components);
    for (size_t axis = 0; axis < get_axis_count(stride); ++axis) {
      components[axis] = point[axis] - components[axis];
      inverse_kernel += components[axis] * components[axis];
    }
  }
};

template <size_t stride>
void compute_row_attraction(SparseView edges, const float* layout, size_t begin,
                            MatrixView<float> forces) {
  constexpr size_t kAxisCount = get_axis_count(stride);
  for (size_t row = begin; row < begin + forces.rows; ++row) {
    Floats attraction[kAxisCount] = {};
    const Offset end = edges.offsets[row + 1];
    for (Offset offset = edges.offsets[row]; offset < end; offset += kWidth) {
      const Displacements<stride> displacements(layout, layout + stride * row,
                                                edges.indices + offset);
      const Floats weight =
          keep_first_lanes(load(edges.values + offset), static_cast<std::int32_t>(end - offset));
      const Floats coefficient = weight * reciprocal(displacements.inverse_kernel);
      for (size_t axis = 0; axis < kAxisCount; ++axis) {
        attraction[axis] += coefficient * displacements.components[axis];
      }
    }
    for (size_t axis = 0; axis < stride; ++axis) {
      forces[row - begin][axis] = axis < kAxisCount ? sum(attraction[axis]) : 0;
    }
  }
}

template <size_t stride>
double compute_row_costs(SparseView edges, const float* layout, size_t begin, size_t end) {
  double total = 0;
  for (size_t row = begin; row < end; ++row) {
    const float* const point = layout + stride * row;
    Floats cost = {};
    size_t offset = edges.offsets[row];
    const size_t row_end = edges.offsets[row + 1];
    for (; offset + kWidth <= row_end; offset += kWidth) {
      cost += load(edges.values + offset) *
              log(Displacements<stride>(layout, point, edges.indices + offset).inverse_kernel);
    }
    Index neighbors[kWidth] = {};
    float weights[kWidth] = {};
    std::copy(edges.indices + offset, edges.indices + row_end, neighbors);
    std::copy(edges.values + offset, edges.values + row_end, weights);
    total += sum(cost + load(weights) *
                            log(Displacements<stride>(layout, point, neighbors).inverse_kernel));
  }
  return total;
}

}  // namespace

void compute_attraction(SparseView edges, MatrixView<const float> layout, size_t begin,
                        MatrixView<float> forces) {
  (layout.columns == 2 ? compute_row_attraction<2> : compute_row_attraction<4>)(edges, layout.data,
                                                                                begin, forces);
}

double compute_edge_cost(SparseView edges, MatrixView<const float> layout, size_t begin,
                         size_t end) {
  return (layout.columns == 2 ? compute_row_costs<2> : compute_row_costs<4>)(edges, layout.data,
                                                                             begin, end);
}

double compute_partial_entropy(std::span<const float> weights, float scale) {
  Floats total = {};
  for (size_t offset = 0; offset < weights.size(); offset += kWidth) {
    const auto remaining_count = static_cast<std::int32_t>(weights.size() - offset);
    const Floats p = keep_first_lanes(load(&weights[offset]), remaining_count) * scale;
    total -= p * log(p);
  }
  return sum(total);
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(compute_attraction)
NEARFIELD_EXPORT(compute_edge_cost)
NEARFIELD_EXPORT(compute_partial_entropy)
}  // namespace nearfield::manifold
