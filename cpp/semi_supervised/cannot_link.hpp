// The assignment step of COP k-means (Wagstaff et al. 2001): a low-cost graph coloring.
#pragma once

#include <stdexcept>

#include "base/parallel.hpp"

namespace nearfield::semi_supervised {

struct ColoringError : std::runtime_error {
  ColoringError(Index vertex, bool is_infeasible)
      : std::runtime_error("the cannot-link graph has no known coloring"),
        vertex(vertex),
        is_infeasible(is_infeasible) {}

  Index vertex;        // a vertex of the component that failed
  bool is_infeasible;  // true if infeasible; false if the search exceeded max_backtracks
};

// Labels the vertices of the symmetric graph `conflicts` so that adjacent vertices differ, with a
// low sum of costs[vertex][label]. If `labels` are not -1, they must be a valid coloring, and its
// cost does not increase. Otherwise the search backtracks up to `max_backtracks` times per
// component, and may throw ColoringError.
void color_graph(Context& context, SparseView conflicts, MatrixView<const double> costs,
                 size_t max_backtracks, std::span<Index> labels);

}  // namespace nearfield::semi_supervised
