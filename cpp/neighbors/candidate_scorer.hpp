// Scores lists of candidates in float32.
#pragma once

#include <functional>

#include "neighbors/byte_space.hpp"

namespace nearfield::neighbors {

// Calls consume(i, keys) from any thread, with the sorted keys of the distinct points candidates[i]
// against points[i]. It is fastest if nearby points are consecutive.
void score_candidates(Context& context, const ByteSpace& space, std::span<const Index> points,
                      MatrixView<const Index> candidates,
                      const std::function<void(size_t, std::span<Key>)>& consume);

}  // namespace nearfield::neighbors
