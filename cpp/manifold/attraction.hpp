// The terms of t-SNE's objective and gradient that are sums over the edges of P.
#pragma once

#include "base/array.hpp"
#include "base/dispatch.hpp"

namespace nearfield::manifold {

// For each row i from `begin`, sets forces[i - begin] = sum over j of p_ij (y_i - y_j) / (1 +
// d_ij^2). `edges` must be padded as by SparseBuilder.
extern const Kernel<void(SparseView edges, MatrixView<const float> layout, size_t begin,
                         MatrixView<float> forces)>
    compute_attraction;

// Returns the sum of w_ij ln(1 + d_ij^2) over the rows [begin, end). `edges` needs no padding.
extern const Kernel<double(SparseView edges, MatrixView<const float> layout, size_t begin,
                           size_t end)>
    compute_edge_cost;

// Returns the sum of -p ln p for p = scale * weight. May load a full vector at the last weight.
extern const Kernel<double(std::span<const float> weights, float scale)> compute_partial_entropy;

}  // namespace nearfield::manifold
