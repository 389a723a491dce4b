#include "cluster/merges.hpp"

#include <stdexcept>
#include <string>

#include "structures/disjoint_sets.hpp"

namespace nearfield::cluster {

Matrix<double> make_linkage_matrix(std::span<const Merge> merges) {
  const size_t row_count = merges.size() + 1;
  structures::DisjointSets sets(row_count);
  Array<Index> root_to_cluster =
      make_identity_permutation(row_count);  // indexed by disjoint-set root
  Matrix<double> matrix(merges.size(), 4);
  for (size_t i = 0; i < merges.size(); ++i) {
    const Index first = sets.find(merges[i].first), second = sets.find(merges[i].second);
    if (!sets.unite(first, second)) {
      throw std::invalid_argument("edges must form a tree; edge " + std::to_string(i) +
                                  " closes a cycle");
    }
    matrix[i][0] = std::min(root_to_cluster[first], root_to_cluster[second]);
    matrix[i][1] = std::max(root_to_cluster[first], root_to_cluster[second]);
    matrix[i][2] = merges[i].height;
    matrix[i][3] = sets.size(first);
    root_to_cluster[sets.find(first)] = static_cast<Index>(row_count + i);
  }
  return matrix;
}

void sort_by_height(std::vector<Merge>& merges) {
  std::ranges::stable_sort(merges, {}, &Merge::height);
}

}  // namespace nearfield::cluster
