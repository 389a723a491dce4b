#include "neighbors/cell_index.hpp"

namespace nearfield::neighbors {
namespace {

// Packing a cell into panels takes as long as scanning it for about this many single queries.
constexpr size_t kMinQueriesPerCell = 3;

}  // namespace

CellIndex::CellIndex(Context& context, const ByteCodes& codes, std::span<const Index> offsets)
    : codes_(codes),
      offsets_(offsets),
      all_points_(make_identity_permutation(codes.size())),
      segments_(split_cells(offsets)),
      centroids_(offsets.size() - 1, codes.depth) {
  parallel_for(context, cell_count(), 4, [&](Chunk chunk) {
    for (size_t cell = chunk.begin; cell < chunk.end; ++cell) {
      compute_centroid(codes,
                       {all_points_.data() + offsets[cell], all_points_.data() + offsets[cell + 1]},
                       centroids_, cell);
    }
  });
}

CellProbes CellIndex::probe(Context& context, const ByteCodes& queries, size_t probe_count,
                            size_t list_size) const {
  CandidateLists lists(queries.size(), list_size);
  lists.clear();
  if (queries.size() * probe_count < kMinQueriesPerCell * cell_count())
    return probe_by_query(context, queries, probe_count, std::move(lists));
  return probe_by_cell(context, queries, probe_count, std::move(lists));
}

CellProbes CellIndex::probe_by_query(Context& context, const ByteCodes& queries, size_t probe_count,
                                     CandidateLists lists) const {
  Matrix<Cell> cells(queries.size(), probe_count);
  parallel_for(context, queries.size(), 4, [&](Chunk chunk) {
    Array<std::int8_t> buffer(queries.codes.columns);
    Array<float> scores(std::max(cell_count(), kMaxJoinColumns));
    Array<Key> keys(cell_count());
    for (size_t query = chunk.begin; query < chunk.end; ++query) {
      const linalg::ByteColumn column = make_code_column(queries, query, buffer.data());
      compute_code_scores(centroids_, {all_points_.data(), cell_count()}, column,
                          queries.factors[query], scores.data());
      for (size_t cell = 0; cell < keys.size(); ++cell)
        keys[cell] = make_key(scores[cell], static_cast<Index>(cell));
      std::partial_sort(keys.begin(), keys.begin() + probe_count, keys.end());
      for (size_t rank = 0; rank < probe_count; ++rank) {
        const Cell cell = cells[query][rank] = static_cast<Cell>(get_key_index(keys[rank]));
        for (size_t begin = offsets_[cell], end = offsets_[cell + 1]; begin < end;
             begin += scores.size()) {
          const std::span points(&all_points_[begin], std::min(scores.size(), end - begin));
          compute_code_scores(codes_, points, column, queries.factors[query], scores.data());
          insert_candidates(static_cast<Index>(query), points, scores.data(), lists);
        }
      }
    }
  });
  return {std::move(cells), std::move(lists)};
}

// The nearest cell is scanned in a round of its own, so that its bound rejects most later points.
CellProbes CellIndex::probe_by_cell(Context& context, const ByteCodes& queries, size_t probe_count,
                                    CandidateLists lists) const {
  Matrix<Cell> cells = find_nearest_cells(
      context, queries, make_identity_permutation(queries.size()), centroids_, probe_count);
  PerWorker<CodePanels> panels(context);
  const bool has_two_rounds = queries.size() > 4 * kMinQueriesPerCell * cell_count();
  for (size_t begin_rank = 0; begin_rank < probe_count;) {
    const size_t end_rank = begin_rank == 0 && has_two_rounds ? 1 : probe_count;
    CellMembers probes(cells, std::exchange(begin_rank, end_rank), end_rank, cell_count());
    parallel_for(context, segments_.size(), 1, [&](Chunk chunk) {
      const CellSegment segment = segments_[chunk.index];
      const std::span<const Index> members = probes.get_members(segment.cell);
      if (members.empty()) return;
      CodePanels& columns = panels.get(chunk, kMaxJoinColumns, codes_);
      columns.load({&all_points_[segment.begin], segment.end - segment.begin});
      join_with_panels(queries, members, members.data(), columns, lists);
    });
  }
  return {std::move(cells), std::move(lists)};
}

}  // namespace nearfield::neighbors
