#include "neighbors/cells.hpp"

#include <cmath>
#include <numeric>

#include "neighbors/candidate_lists.hpp"

namespace nearfield::neighbors {
namespace {

constexpr size_t kCellSize = 256, kSampleSizePerCell = 64;
constexpr int kPassCount = 2;

// Past 600,000 points the cells grow, since finding the nearest ones would cost more than
// scanning them.
size_t compute_cell_count(size_t point_count) {
  const auto balanced_count = static_cast<size_t>(3 * std::sqrt(point_count));
  return std::min({ceil_div(point_count, kCellSize), balanced_count, kMaxCellCount});
}

}  // namespace

// The mean of scattered points is short, and thus near to every point. Giving it the mean length of
// the points balances the cells.
void compute_centroid(const ByteCodes& codes, std::span<const Index> points, ByteCodes& centroids,
                      size_t cell) {
  Array<float> sums(codes.depth, 0.0f);
  double total_length = 0;
  for (const Index point : points) {
    add_decoded_row(codes, point, sums.data());
    total_length += std::sqrt(codes.factors[point].length);
  }
  const double sum_length =
      std::sqrt(std::accumulate(sums.begin(), sums.end(), 0.0,
                                [](double total, double value) { return total + value * value; }));
  if (sum_length > 0) {
    const double factor = total_length / static_cast<double>(points.size()) / sum_length;
    for (float& value : sums) value = static_cast<float>(value * factor);
  }
  encode_row(sums.data(), centroids, cell);
}

ByteCodes train_centroids(Context& context, const ByteCodes& codes, Random random) {
  ByteCodes centroids(compute_cell_count(codes.size()), codes.depth);
  const Array<Index> seeds =
      draw_stratified_sample(codes.size(), centroids.size(), Random(random.next_bits()));
  for (size_t cell = 0; cell < centroids.size(); ++cell) {
    std::copy_n(codes.codes[seeds[cell]], codes.codes.columns, centroids.codes[cell]);
    centroids.factors[cell] = codes.factors[seeds[cell]];
  }
  for (int pass = 0; pass < kPassCount; ++pass) {
    const Array<Index> sample = draw_stratified_sample(
        codes.size(), kSampleSizePerCell * centroids.size(), Random(random.next_bits()));
    CellMembers cells(find_nearest_cells(context, codes, sample, centroids, 1), 0, 1,
                      centroids.size());
    parallel_for(context, centroids.size(), 4, [&](Chunk chunk) {
      for (size_t cell = chunk.begin; cell < chunk.end; ++cell) {
        const std::span<Index> members = cells.get_members(cell);
        for (Index& member : members) member = sample[member];
        if (!members.empty()) compute_centroid(codes, members, centroids, cell);
      }
    });
  }
  return centroids;
}

Matrix<Cell> find_nearest_cells(Context& context, const ByteCodes& codes,
                                std::span<const Index> points, const ByteCodes& centroids,
                                size_t count) {
  constexpr size_t kBatchSize = 16 * CodePanels::kMaxRowCount;
  const Array<Index> indices = make_identity_permutation(std::max(centroids.size(), kBatchSize));
  Matrix<Cell> cells(points.size(), count);
  PerWorker<std::vector<CodePanels>> worker_panels(context);
  parallel_for(context, points.size(), kBatchSize, [&](Chunk chunk) {
    std::vector<CodePanels>& panels = worker_panels.get(chunk);
    for (size_t first; (first = panels.size() * kMaxJoinColumns) < centroids.size();) {
      const size_t column_count = std::min(kMaxJoinColumns, centroids.size() - first);
      panels.emplace_back(round_up(column_count, kLanes), centroids)
          .load({&indices[first], column_count});
    }
    const std::span<const Index> batch = points.subspan(chunk.begin, chunk.end - chunk.begin);
    CandidateLists lists(batch.size(), round_up(count, CandidateLists::kSizeMultiple));
    lists.clear();
    for (CodePanels& columns : panels)
      join_with_panels(codes, batch, indices.data(), columns, lists);
    for (size_t i = 0; i < batch.size(); ++i) {
      for (size_t rank = 0; rank < count; ++rank)
        cells[chunk.begin + i][rank] = static_cast<Cell>(get_key_index(lists.at(i, rank)));
    }
  });
  return cells;
}

std::vector<CellSegment> split_cells(std::span<const Index> offsets) {
  std::vector<CellSegment> segments;
  for (size_t cell = 0; cell + 1 < offsets.size(); ++cell) {
    for (size_t begin = offsets[cell], end = offsets[cell + 1]; begin < end;
         begin += kMaxJoinColumns)
      segments.push_back({cell, begin, std::min(begin + kMaxJoinColumns, end)});
  }
  return segments;
}

CellMembers::CellMembers(MatrixView<const Cell> cells, size_t begin_rank, size_t end_rank,
                         size_t cell_count)
    : offsets_(cell_count + 1, 0), rows_(cells.rows * (end_rank - begin_rank)) {
  for (size_t row = 0; row < cells.rows; ++row) {
    for (size_t rank = begin_rank; rank < end_rank; ++rank) ++offsets_[cells[row][rank]];
  }
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  for (size_t row = cells.rows; row-- > 0;) {
    for (size_t rank = begin_rank; rank < end_rank; ++rank)
      rows_[--offsets_[cells[row][rank]]] = static_cast<Index>(row);
  }
}

}  // namespace nearfield::neighbors
