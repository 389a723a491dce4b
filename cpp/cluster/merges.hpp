// The result of agglomerative clustering, and its conversion to SciPy's linkage matrix.
#pragma once

#include <vector>

#include "base/array.hpp"

namespace nearfield::cluster {

enum class Linkage { single, complete, average, centroid, ward };

// A merge of the clusters that contain the rows `first` and `second`.
struct Merge {
  Index first, second;
  double height;
};

// Returns one row (cluster, cluster, height, size) per merge; merge i creates cluster n + i.
// `merges` are applied in order and must form a spanning tree of the rows.
Matrix<double> make_linkage_matrix(std::span<const Merge> merges);

void sort_by_height(std::vector<Merge>& merges);

}  // namespace nearfield::cluster
