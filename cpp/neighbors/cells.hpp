// A partition of byte codes into the cells of k-means centroids.
#pragma once

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "neighbors/byte_codes.hpp"

namespace nearfield::neighbors {

using Cell = std::uint16_t;
inline constexpr size_t kMaxCellCount = std::numeric_limits<Cell>::max();

// Runs a few k-means passes over a sample. Up to 600,000 points, a cell has about 256 of them.
ByteCodes train_centroids(Context& context, const ByteCodes& codes, Random random);

// Sets row `cell` of `centroids` to the centroid of `points`.
void compute_centroid(const ByteCodes& codes, std::span<const Index> points, ByteCodes& centroids,
                      size_t cell);

// Returns the `count` nearest cells of each of `points`, nearest first. Requires
// count <= centroids.size().
Matrix<Cell> find_nearest_cells(Context& context, const ByteCodes& codes,
                                std::span<const Index> points, const ByteCodes& centroids,
                                size_t count);

// A range of at most kMaxJoinColumns points of one cell: the unit of parallel work.
struct CellSegment {
  size_t cell, begin, end;
};

// Cell c holds the points [offsets[c], offsets[c + 1]).
std::vector<CellSegment> split_cells(std::span<const Index> offsets);

// The rows of a table of cells that list each cell.
class CellMembers {
 public:
  // Reads the columns [begin_rank, end_rank) of `cells`.
  CellMembers(MatrixView<const Cell> cells, size_t begin_rank, size_t end_rank, size_t cell_count);

  size_t cell_count() const { return offsets_.size() - 1; }
  size_t get_offset(size_t cell) const { return offsets_[cell]; }

  // Initially in ascending order.
  std::span<Index> get_members(size_t cell) {
    return {rows_.data() + offsets_[cell], rows_.data() + offsets_[cell + 1]};
  }

  // The members of all cells, concatenated.
  std::span<const Index> rows() const { return rows_; }

 private:
  Array<size_t> offsets_;
  Array<Index> rows_;
};

}  // namespace nearfield::neighbors
