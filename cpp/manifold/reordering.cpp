#include "manifold/reordering.hpp"

#include "manifold/barnes_hut_tree.hpp"
#include "manifold/layout.hpp"

namespace nearfield::manifold {

Array<Index> reorder_by_position(Context& context, const PairProbabilities& pairs,
                                 JointProbabilities& joint, MatrixView<const float> layout) {
  BarnesHutTree tree(layout.rows, get_axis_count(layout.columns));
  tree.sort(context, layout);
  Array<Index> order = make_copy(tree.order());
  joint = {};  // so that the two orders are never in memory together
  joint = expand_pairs(context, pairs, order);
  return order;
}

}  // namespace nearfield::manifold
