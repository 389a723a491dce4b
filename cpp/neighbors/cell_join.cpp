#include "neighbors/cell_join.hpp"

#include "neighbors/link_table.hpp"
#include "neighbors/space.hpp"
#include "neighbors/visited.hpp"

namespace nearfield::neighbors {

CellJoin::CellJoin(Context& context, const ByteCodes& codes, const CellLayout& layout,
                   size_t list_size)
    : context_(context),
      codes_(codes),
      layout_(layout),
      all_points_(make_identity_permutation(codes.size())),
      segments_(split_cells(layout.offsets)),
      lists_(codes.size(), list_size) {
  PerWorker<CodePanels> panels(context);
  PerWorker<TopKSelector> selectors(context);
  parallel_for(context, segments_.size(), 1, [&](Chunk chunk) {
    const CellSegment segment = segments_[chunk.index];
    CodePanels& queries = panels.get(chunk, kLanes, codes);
    TopKSelector& top_k = selectors.get(chunk, list_size);
    // Adjacent points extend a cell that is too small to fill the lists.
    const size_t begin =
        std::min<size_t>(layout.offsets[segment.cell], codes.size() - list_size - 1);
    const size_t end = std::max<size_t>(layout.offsets[segment.cell + 1], begin + list_size + 1);
    for (size_t first = segment.begin; first < segment.end; first += kLanes) {
      queries.load({&all_points_[first], std::min(kLanes, segment.end - first)});
      select_nearest_codes(codes, begin, end, queries, top_k);
      for (size_t lane = 0; lane < queries.count; ++lane) lists_.assign(first + lane, top_k, lane);
      context.checkpoint(chunk.worker);
    }
  });
}

// Nearer cells are probed in earlier rounds, so that the bounds reject most later pairs.
void CellJoin::probe_cells(size_t probe_count) {
  constexpr size_t kMaxRoundSize = 8, kRowsPerCheckpoint = 128 * CodePanels::kMaxRowCount;
  PerWorker<CodePanels> panels(context_);
  while (probe_count_ < probe_count) {
    const size_t begin_rank = probe_count_;
    probe_count_ = std::min(probe_count, begin_rank + std::min(2 * begin_rank, kMaxRoundSize));
    if (probe_count - probe_count_ < 3) probe_count_ = probe_count;
    CellMembers probes(layout_.nearest_cells, begin_rank, probe_count_, layout_.cell_count());
    parallel_for(context_, segments_.size(), 1, [&](Chunk chunk) {
      if (chunk.worker == 0) {
        const double rank = begin_rank + static_cast<double>(probe_count_ - begin_rank) *
                                             chunk.index / segments_.size();
        // More probes may follow, so the fraction only approaches 1.
        context_.progress.report(kSearchStage, rank / (rank + 6));
      }
      const CellSegment segment = segments_[chunk.index];
      CodePanels& columns = panels.get(chunk, kMaxJoinColumns, codes_);
      columns.load({&all_points_[segment.begin], segment.end - segment.begin});
      const std::span<const Index> points = probes.get_members(segment.cell);
      for (size_t first = 0; first < points.size(); first += kRowsPerCheckpoint) {
        join_with_panels(codes_,
                         points.subspan(first, std::min(kRowsPerCheckpoint, points.size() - first)),
                         &points[first], columns, lists_);
        context_.checkpoint(chunk.worker);
      }
    });
  }
}

void CellJoin::join_neighbors(size_t forward_degree, size_t reverse_degree) {
  const LinkTable links(context_, lists_, forward_degree, reverse_degree);
  CellMembers probes(layout_.nearest_cells, 1, probe_count_, layout_.cell_count());
  PerWorker<VisitedSet> visited_sets(context_), prober_sets(context_);
  parallel_for(context_, segments_.size(), 1, [&](Chunk chunk) {
    const CellSegment segment = segments_[chunk.index];
    VisitedSet& visited = visited_sets.get(chunk, codes_.size());
    VisitedSet& probers = prober_sets.get(chunk, codes_.size());
    probers.add(probes.get_members(segment.cell));
    Array<std::int8_t> buffer(codes_.codes.columns);
    std::vector<Index> candidates;
    std::vector<float> scores;
    for (size_t point = segment.begin; point < segment.end; ++point) {
      const std::span probed_cells(layout_.nearest_cells[point], probe_count_);
      for (const Cell cell : probed_cells)
        visited.exclude_range(layout_.offsets[cell], layout_.offsets[cell + 1]);
      const std::span neighbors(links.table()[point], links.table().columns);
      visited.add(neighbors);
      visited.take_new();
      visited.add_rows(links.table(), neighbors);
      const std::span<const Index> reached = visited.take_new();
      candidates.resize(reached.size()), scores.resize(reached.size());
      size_t candidate_count = 0;
      for (const Index other : reached) {
        candidates[candidate_count] = other;
        candidate_count += !probers.contains(other);
      }
      candidates.resize(candidate_count);
      compute_code_scores(codes_, candidates, make_code_column(codes_, point, buffer.data()),
                          codes_.factors[point], scores.data());
      insert_pairs(static_cast<Index>(point), candidates, scores.data(), lists_);
      visited.clear();
      for (const Cell cell : probed_cells)
        visited.clear_range(layout_.offsets[cell], layout_.offsets[cell + 1]);
      if (point % 64 == 0) context_.checkpoint(chunk.worker);
    }
    probers.clear();
  });
}

}  // namespace nearfield::neighbors
