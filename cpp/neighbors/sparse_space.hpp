// Sparse rows. Random access reads the rows, and a sequential scan reads an inverted index.
#pragma once

#include "linalg/sparse_rows.hpp"
#include "neighbors/space.hpp"
#include "neighbors/sparse_tile.hpp"

namespace nearfield::neighbors {

class SparseSpace final : public Space {
 public:
  // If `fitted` is not null, the space holds query rows and can only supply queries.
  SparseSpace(Context& context, const linalg::SparseRows& rows, Norm norm,
              std::span<const Index> order, const Space* fitted = nullptr);

  static ScanCosts estimate_costs(const linalg::SparseRows& rows, Norm norm);

  std::unique_ptr<Scanner> make_scanner(const Space& queries) const override;
  const SparsePoints& points() const { return points_; }

 private:
  SparsePoints points_;
};

}  // namespace nearfield::neighbors
