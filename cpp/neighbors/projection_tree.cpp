#include "neighbors/projection_tree.hpp"

namespace nearfield::neighbors {

Array<Index> build_projection_tree(Context& context, MatrixView<const float> sketch,
                                   const TreeOptions& options, std::uint64_t seed) {
  Array<Index> order = make_identity_permutation(sketch.rows);
  Random random(seed);
  size_t sorted_count = order.size();
  for (; sorted_count > order.size() - options.unsorted_count; --sorted_count) {
    std::swap(order[random.next_below(sorted_count)], order[sorted_count - 1]);
  }
  structures::build_median_tree(
      context, {order.data(), sorted_count}, options.leaf_size,
      [&](std::span<structures::ProjectedPoint> node, std::uint64_t node_id) {
        project_node(sketch, node, options.power_iterations, Random(seed, node_id));
      });
  return order;
}

}  // namespace nearfield::neighbors
