#include "structures/josephus.hpp"

#include <bit>

#include "structures/circular_list.hpp"

namespace nearfield::structures {

// With 0-based indices, J(size + 1) = (J(size) + m) mod (size + 1). Consecutive steps that do not
// wrap around are applied in one batch.
std::uint64_t find_josephus_survivor(Context& context, std::uint64_t n, std::uint64_t m) {
  if (m == 1) return n;
  std::uint64_t survivor = 0;
  for (std::uint64_t size = 1, iteration = 0; size < n; ++iteration) {
    if (iteration % (1 << 20) == 0) context.progress.poll();
    const std::uint64_t distance_to_end = size - 1 - survivor;
    const std::uint64_t step_count =
        distance_to_end < m ? 1 : std::min(distance_to_end / (m - 1), n - size);
    size += step_count;
    survivor = (survivor + step_count * m) % size;
  }
  return survivor + 1;
}

Array<Index> simulate_josephus_order(Context& context, size_t n, std::uint64_t m) {
  Array<Index> order(n);
  CircularList<Index> circle;
  for (size_t person = 1; person <= n; ++person) circle.push_back(static_cast<Index>(person));
  size_t steps_since_poll = 0;
  for (Index& eliminated : order) {
    circle.advance(m - 1);
    eliminated = circle.remove_current();
    if ((steps_since_poll += std::min<size_t>(m, n)) > (1 << 20))
      steps_since_poll = 0, context.progress.poll();
  }
  return order;
}

// Uses a complete binary tree with one leaf per person, in which each node stores the number of
// people remaining in its left subtree.
Array<Index> select_josephus_order(Context& context, size_t n, std::uint64_t m) {
  const size_t leaf_count = std::bit_ceil(n);
  Array<std::uint32_t> left_counts(leaf_count);
  for (size_t node = 1; node < leaf_count; ++node) {
    left_counts[node] = static_cast<std::uint32_t>(leaf_count >> std::bit_width(node));
  }
  Array<Index> order(n);
  size_t rank = 0;
  for (size_t eliminated_count = 0; eliminated_count < n; ++eliminated_count) {
    if (eliminated_count % (1 << 16) == 0) context.progress.poll();
    rank = (rank + m - 1) % (n - eliminated_count);
    size_t node = 1;
    for (size_t subtree_rank = rank; node < leaf_count;) {
      const size_t left_count = left_counts[node], is_right = subtree_rank >= left_count;
      left_counts[node] = static_cast<std::uint32_t>(left_count - 1 + is_right);
      subtree_rank -= left_count * is_right;
      node = 2 * node + is_right;
    }
    order[eliminated_count] = static_cast<Index>(node - leaf_count + 1);
  }
  return order;
}

}  // namespace nearfield::structures
