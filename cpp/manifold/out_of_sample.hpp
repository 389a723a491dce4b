// Out-of-sample extension: embeds new rows in a fitted embedding.
#pragma once

#include "base/parallel.hpp"

namespace nearfield::manifold {

// Embeds each row at a local minimum of the sum of w ln(1 + (d / width)^2) over its neighbors: the
// attractive term of both objectives, with a narrower kernel. Repulsion is omitted, since the
// fitted embedding already reflects it. The descent starts at the neighbor where that cost is
// lowest, so a row joins the cluster that holds most of its weight, even if a few other neighbors
// are closer to each other. Each row of `weights` must have a positive sum.
Matrix<float> embed_new_rows(Context& context, MatrixView<const float> embedding,
                             MatrixView<const Index> neighbors, MatrixView<const float> weights);

}  // namespace nearfield::manifold
