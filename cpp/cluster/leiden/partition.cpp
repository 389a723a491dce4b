#include "cluster/leiden/partition.hpp"

#include <numeric>

namespace nearfield::cluster {

size_t compact_labels(std::span<Index> labels) {
  Array<Index> new_labels(labels.size(), -1);
  Index label_count = 0;
  for (Index& label : labels) {
    if (new_labels[label] < 0) new_labels[label] = label_count++;
    label = new_labels[label];
  }
  return label_count;
}

LabelGroups::LabelGroups(std::span<const Index> labels, size_t label_count,
                         std::span<const Index> order)
    : offsets_(label_count + 1, 0), vertices_(labels.size()) {
  for (const Index label : labels) ++offsets_[label];
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  for (size_t i = order.size(); i-- > 0;) vertices_[--offsets_[labels[order[i]]]] = order[i];
}

}  // namespace nearfield::cluster
