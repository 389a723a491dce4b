#include "neighbors/cell_search.hpp"

#include <cmath>
#include <numeric>

#include "neighbors/candidate_scorer.hpp"
#include "neighbors/cell_join.hpp"
#include "neighbors/intrinsic_dimension.hpp"
#include "neighbors/recall.hpp"

namespace nearfield::neighbors {
namespace {

enum Stream : std::uint64_t { kCentroidStream = 16, kSampleStream };

// An insertion takes time proportional to the list size.
constexpr size_t kMaxNeighborCount = 256;
constexpr size_t kMaxProbeCount = 128;
// Many equal rows share one cell, whose cost is quadratic. This limits the mean size of the probed
// cells, relative to that of all cells.
constexpr double kMaxImbalance = 6;

// A join reaches a few dozen new points per list, so it gains less the longer the lists are.
struct JoinParameters {
  size_t forward_degree, reverse_degree;  // 0 for no join
  double gain;  // the typical factor by which it divides the miss rate, less a margin
};
constexpr JoinParameters get_join_parameters(size_t k) {
  if (k <= 24) return {24, 8, 4};
  return k <= 64 ? JoinParameters{16, 8, 2} : JoinParameters{0, 0, 0.9};
}

// NN-descent has less overhead per point, but its cost grows faster with the column count and with
// the intrinsic dimension. The limits are where the two took equal time on images and embeddings.
bool prefers_cells(Context& context, const Points& points, const SearchOptions& options) {
  if (!ByteSpace::is_supported(points) || options.k > kMaxNeighborCount ||
      prefers_exact(points.size(), points.costs(), options))
    return false;
  const size_t column_count = points.dense_rows()->columns();
  if (column_count >= 192) return true;
  if (column_count < 32 || points.size() < 10'000) return false;
  return estimate_intrinsic_dimension(context, points) >= 10;
}

// Returns the number of candidates, ranked by code score, that include nearly all of the k nearest
// points. Returns nullopt if that is close to the length of the sample's lists.
std::optional<size_t> select_candidate_count(const ByteCodes& codes, const RecallSample& sample,
                                             const SearchOptions& options) {
  const NeighborLists& lists = sample.exact_lists();
  const size_t k = options.k;
  std::vector<Index> points(lists.k());
  std::vector<float> scores(lists.k());
  std::vector<std::pair<Key, bool>> ranking(lists.k());
  std::vector<size_t> miss_counts(lists.k() + 1);
  Array<std::int8_t> buffer(codes.codes.columns);
  for (size_t i = 0; i < lists.query_count(); ++i) {
    const Index point = sample.points()[i];
    for (size_t rank = 0; rank < lists.k(); ++rank) points[rank] = get_key_index(lists.at(i, rank));
    compute_code_scores(codes, points, make_code_column(codes, point, buffer.data()),
                        codes.factors[point], scores.data());
    for (size_t rank = 0; rank < lists.k(); ++rank) {
      ranking[rank] = {make_key(scores[rank], points[rank]),
                       get_key_score(lists.at(i, rank)) <= get_key_score(lists.at(i, k - 1))};
    }
    std::ranges::sort(ranking);
    for (size_t count = 0, hit_count = 0; hit_count < k; hit_count += ranking[count++].second)
      miss_counts[count] += k - hit_count;
  }
  const double max_miss_count =
      0.05 * (1 - options.target_recall) * static_cast<double>(k * lists.query_count());
  for (size_t count = k; count < k + (lists.k() - k) * 3 / 4; ++count) {
    if (static_cast<double>(miss_counts[count]) <= max_miss_count) return count + 1;
  }
  return {};
}

// Element p is the fraction of the sample's true neighbors that p probes miss. A pair is found if
// either point probes the cell of the other.
std::vector<double> estimate_miss_rates(Context& context, const ByteCodes& codes,
                                        const ByteCodes& centroids, const RecallSample& sample,
                                        size_t k) {
  const size_t pairs_per_point = std::min<size_t>(k, 15);
  std::vector<Index> points;
  for (size_t i = 0; i < sample.points().size(); ++i) {
    points.push_back(sample.points()[i]);
    for (size_t pair = 0; pair < pairs_per_point; ++pair) {
      const size_t rank = (2 * pair + 1) * k / (2 * pairs_per_point);
      points.push_back(get_key_index(sample.exact_lists().at(i, rank)));
    }
  }
  const Matrix<Cell> cells = find_nearest_cells(context, codes, points, centroids,
                                                std::min(centroids.size(), kMaxProbeCount));
  const auto find_rank = [&](size_t row, size_t other_row) {
    return std::find(cells[row], cells[row + 1], cells[other_row][0]) - cells[row];
  };
  std::vector<double> miss_rates(cells.columns + 1);
  const double weight = 1 / static_cast<double>(sample.points().size() * pairs_per_point);
  for (size_t row = 0; row < points.size(); row += pairs_per_point + 1) {
    for (size_t other_row = row + 1; other_row <= row + pairs_per_point; ++other_row)
      miss_rates[std::min(find_rank(row, other_row), find_rank(other_row, row))] += weight;
  }
  std::partial_sum(miss_rates.rbegin(), miss_rates.rend(), miss_rates.rbegin());
  return miss_rates;
}

// Returns miss_rates.size() if no probe count reaches `max_miss_rate`.
size_t select_probe_count(std::span<const double> miss_rates, double max_miss_rate) {
  return std::find_if(miss_rates.begin() + 1, miss_rates.end(),
                      [&](double miss_rate) { return miss_rate <= max_miss_rate; }) -
         miss_rates.begin();
}

// Orders the points by their nearest cell, and within it by the second nearest. Returns that order.
Array<Index> sort_by_cell(Context& context, const Matrix<Cell>& nearest_cells, size_t cell_count,
                          CellLayout& layout) {
  CellMembers cells(nearest_cells, 0, 1, cell_count);
  layout = {Array<Index>(cell_count + 1), {nearest_cells.rows, nearest_cells.columns}};
  for (size_t cell = 0; cell <= cell_count; ++cell)
    layout.offsets[cell] = static_cast<Index>(cells.get_offset(cell));
  parallel_for(context, cell_count, 8, [&](Chunk chunk) {
    for (size_t cell = chunk.begin; cell < chunk.end; ++cell) {
      const std::span<Index> members = cells.get_members(cell);
      std::ranges::stable_sort(members, {}, [&](Index point) { return nearest_cells[point][1]; });
      for (size_t i = 0; i < members.size(); ++i) {
        std::copy_n(nearest_cells[members[i]], nearest_cells.columns,
                    layout.nearest_cells[layout.offsets[cell] + i]);
      }
    }
  });
  return make_copy(cells.rows());
}

// The mean number of points in the nearest `probe_count` cells of a point.
double count_probed_points(const CellLayout& layout, size_t probe_count) {
  const Array<Index> sample = draw_stratified_sample(layout.nearest_cells.rows, 4096, Random(0));
  size_t total = 0;
  for (const Index point : sample) {
    for (const Cell cell : std::span(layout.nearest_cells[point], probe_count))
      total += layout.offsets[cell + 1] - layout.offsets[cell];
  }
  return static_cast<double>(total) / static_cast<double>(sample.size());
}

Matrix<Index> get_candidates(Context& context, const CandidateLists& lists,
                             std::span<const Index> points, size_t candidate_count) {
  Matrix<Index> candidates(points.size(), candidate_count);
  parallel_for(context, points.size(), compute_grain(candidate_count), [&](Chunk chunk) {
    for (size_t i = chunk.begin; i < chunk.end; ++i) {
      for (size_t rank = 0; rank < candidate_count; ++rank)
        candidates[i][rank] = get_key_index(lists.at(points[i], rank));
    }
  });
  return candidates;
}

// `points` are the sample's points in `space`, and `candidates` has a row for each.
Recall measure_recall(Context& context, const ByteSpace& space, const RecallSample& sample,
                      std::span<const Index> points, MatrixView<const Index> candidates) {
  NeighborLists lists(points.size(), candidates.columns);
  score_candidates(context, space, points, candidates, [&](size_t i, std::span<Key> keys) {
    for (size_t rank = 0; rank < keys.size(); ++rank) lists.at(i, rank) = keys[rank];
  });
  return sample.compute_recall(lists, make_identity_permutation(points.size()));
}

}  // namespace

std::optional<CellSearchResult> search_cells(Context& context, const Points& points,
                                             const SearchOptions& options) {
  if (!prefers_cells(context, points, options)) return {};
  const Array<Index> all_points = make_identity_permutation(points.size());
  auto space = std::make_unique<ByteSpace>(context, *points.dense_rows(), all_points);
  // A point near the border of many cells misses several neighbors at once, so short lists need a
  // larger sample than their number of misses suggests.
  const size_t min_sample_size =
      options.k <= 24 ? std::clamp<size_t>(points.size() / 128, 256, 512) : 256;
  const RecallSample sample(context, *space, options.k, options.target_recall,
                            Random(options.seed, kSampleStream),
                            std::max<size_t>(24, options.k / 3), min_sample_size);
  const auto candidate_count = select_candidate_count(*space->byte_codes(), sample, options);
  if (!candidate_count) return {};

  const ByteCodes centroids =
      train_centroids(context, *space->byte_codes(), Random(options.seed, kCentroidStream));
  const std::vector<double> miss_rates =
      estimate_miss_rates(context, *space->byte_codes(), centroids, sample, options.k);
  const double max_miss_rate = 1 - options.target_recall;
  const JoinParameters parameters = get_join_parameters(options.k);
  size_t probe_count =
      select_probe_count(miss_rates, std::min(parameters.gain * max_miss_rate, 0.25));
  if (probe_count == miss_rates.size()) return {};

  const auto list_nearest_cells = [&] {
    return find_nearest_cells(context, *space->byte_codes(), all_points, centroids,
                              std::min(2 * probe_count, centroids.size()));
  };
  CellLayout layout;
  const Array<Index> order = sort_by_cell(context, list_nearest_cells(), centroids.size(), layout);
  if (count_probed_points(layout, probe_count) >
      kMaxImbalance *
          static_cast<double>(std::max<size_t>(probe_count, 8) * points.size() / centroids.size()))
    return {};
  space = std::make_unique<ByteSpace>(context, *space, order);
  Array<Index> sample_points = make_copy(sample.points());
  const Array<Index> inverse_order = invert_permutation(order);
  for (Index& point : sample_points) point = inverse_order[point];

  CellJoin join(context, *space->byte_codes(), layout,
                round_up(std::max(*candidate_count, kLanes), CandidateLists::kSizeMultiple));
  for (size_t joined_probe_count = 0;;) {
    join.probe_cells(probe_count);
    // A second join finds little unless the probes have changed many lists since the first.
    if (parameters.forward_degree > 0 && 2 * probe_count >= 3 * joined_probe_count) {
      join.join_neighbors(parameters.forward_degree, parameters.reverse_degree);
      joined_probe_count = probe_count;
    }
    const Recall recall =
        measure_recall(context, *space, sample, sample_points,
                       get_candidates(context, join.lists(), sample_points, *candidate_count));
    const double miss_rate = 1 - recall.mean + recall.standard_error;
    if (miss_rate <= max_miss_rate) {
      return CellSearchResult{std::move(space), std::move(layout.offsets), join.release_lists(),
                              *candidate_count, recall.mean};
    }
    if (probe_count + 1 == miss_rates.size()) return {};
    // The miss rate after a join is about proportional to the rate before it. The estimate is
    // noisy, so a step goes only part of the way.
    const double step = std::sqrt(max_miss_rate / miss_rate);
    probe_count = std::max(probe_count + 1 + probe_count / 8,
                           select_probe_count(miss_rates, step * miss_rates[probe_count]));
    probe_count = std::min(probe_count, miss_rates.size() - 1);
    if (probe_count > layout.nearest_cells.columns) layout.nearest_cells = list_nearest_cells();
  }
}

Matrix<Index> release_candidates(Context& context, CellSearchResult& result) {
  result.space->discard_codes();
  const CandidateLists lists = std::move(result.lists);
  return get_candidates(context, lists, make_identity_permutation(lists.query_count()),
                        result.candidate_count);
}

}  // namespace nearfield::neighbors
