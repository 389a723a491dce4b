#include "neighbors/top_k.hpp"

namespace nearfield::neighbors {
namespace {

// Appends Batcher's odd-even merge of the sorted rows [begin, middle) and [middle, end). Both runs
// are virtually padded outward to a power of two, with keys that no comparator would move.
void append_merge(std::vector<Comparator>& network, size_t begin, size_t middle, size_t end) {
  const size_t half = std::bit_ceil(std::max(middle - begin, end - middle));
  const size_t padding = half - (middle - begin);
  for (size_t stride = half; stride > 0; stride /= 2) {
    for (size_t wire = padding; wire + stride < padding + end - begin; ++wire) {
      if ((wire / stride % 2 == 0) != (stride == half)) continue;
      const auto low = static_cast<std::uint32_t>(begin + wire - padding);
      network.push_back({low, static_cast<std::uint32_t>(low + stride)});
    }
  }
}

// Sorts `pending_count` rows (a power of two) and merges them into the preceding k sorted rows.
std::vector<Comparator> build_merge_network(size_t k, size_t pending_count) {
  std::vector<Comparator> network;
  for (size_t run_length = 1; run_length < pending_count; run_length *= 2) {
    for (size_t begin = k; begin < k + pending_count; begin += 2 * run_length) {
      append_merge(network, begin, begin + run_length, begin + 2 * run_length);
    }
  }
  append_merge(network, 0, k, k + std::min(pending_count, k));

  // Comparators that cannot affect the first k rows are dropped.
  std::vector<bool> is_needed(k, true);
  is_needed.resize(k + pending_count, false);
  std::vector<Comparator> pruned_network;
  for (auto comparator = network.rbegin(); comparator != network.rend(); ++comparator) {
    if (!is_needed[comparator->low] && !is_needed[comparator->high]) continue;
    is_needed[comparator->low] = is_needed[comparator->high] = true;
    pruned_network.push_back(*comparator);
  }
  return {pruned_network.rbegin(), pruned_network.rend()};
}

}  // namespace

TopKSelector::TopKSelector(size_t k)
    : k_(k),
      batch_size_(static_cast<std::uint32_t>(std::max<size_t>(16, std::bit_floor(k)))),
      rows_(k + batch_size_, kLanes, kEmptyKey),
      networks_(std::bit_width(batch_size_)) {}

void TopKSelector::reset(const Key* rows, size_t row_count) {
  std::copy_n(rows, row_count * kLanes, rows_[0]);
  std::fill(rows_[row_count], rows_[k_], kEmptyKey);
  pending_counts_.fill(0);
  ++version_;
}

void TopKSelector::merge() {
  const std::uint32_t max_pending_count =
      *std::max_element(pending_counts_.begin(), pending_counts_.end());
  if (max_pending_count == 0) return;
  const std::uint32_t depth = std::bit_ceil(max_pending_count);
  clear_unused_rows(rows_[k_], depth, pending_counts_.data());
  std::vector<Comparator>& network = networks_[std::countr_zero(depth)];
  if (network.empty()) network = build_merge_network(k_, depth);
  run_network(network, rows_[0]);
  pending_counts_.fill(0);
  ++version_;
}

}  // namespace nearfield::neighbors
