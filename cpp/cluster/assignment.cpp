#include "cluster/assignment.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "structures/median_tree.hpp"

namespace nearfield::cluster {
namespace {

constexpr size_t kGrain = 512;
constexpr size_t kMaxGroups = 32;  // each group costs 4 bytes per row
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr float kRelativeMargin = 1e-5f;  // for rounding errors in distances and bounds

double compute_squared_distance(const double* a, const double* b, size_t column_count) {
  return std::transform_reduce(a, a + column_count, b, 0.0, std::plus(),
                               [](double x, double y) { return (x - y) * (x - y); });
}

// Orders the centers so that similar ones are adjacent, by splitting each tree node between two of
// its centers that are far apart.
Array<Index> sort_by_proximity(Context& context, MatrixView<const double> centers) {
  Array<Index> order = make_identity_permutation(centers.rows);
  const auto compute_distance = [&](auto a, auto b) {
    return compute_squared_distance(centers[a.point()], centers[b.point()], centers.columns);
  };
  structures::build_median_tree(
      context, order, kLanes, [&](std::span<structures::ProjectedPoint> node, std::uint64_t) {
        const auto find_farthest = [&](auto source) {
          return std::ranges::max(node, {},
                                  [&](auto other) { return compute_distance(source, other); });
        };
        const auto left = find_farthest(node[0]), right = find_farthest(left);
        for (auto& entry : node)
          entry = {
              static_cast<float>(compute_distance(entry, left) - compute_distance(entry, right)),
              entry.point()};
      });
  for (size_t first = 0; first < order.size(); first += kLanes) {
    std::sort(&order[first], order.data() + std::min(order.size(), first + kLanes));
  }
  return order;
}

}  // namespace

struct Assignment::Scratch {
  // The nearest center evaluated so far for a row, and the second smallest score in its group.
  struct Candidate {
    double score, second_score;
    Index center;
  };
  std::array<Candidate, kGrain> best;
  std::vector<Index> candidate_rows, query_rows;
  std::array<std::vector<Index>, kMaxGroups> rows_by_group;
  Matrix<double> scores{kGrain, kLanes};
  std::array<TwoSmallest, kGrain> two_smallest;
  std::array<Candidate, kGrain> group_best;
  // The query rows that pass the screen, and their indices in `query_rows`.
  std::vector<Index> screened_rows, screened_indices;
  std::array<TwoSmallest, kGrain> screened_two_smallest;
};

Assignment::Assignment(Context& context, const Rows& rows, MatrixView<const double> centers,
                       std::span<const Index> excluded_rows)
    : labels(rows.row_count, -1),
      context_(context),
      rows_(rows),
      center_count_(centers.rows),
      blocks_per_group_(std::bit_ceil(ceil_div(center_count_, kLanes * kMaxGroups))),
      group_count_(ceil_div(center_count_, kLanes * blocks_per_group_)),
      slot_to_center_(sort_by_proximity(context, centers)),
      center_to_slot_(invert_permutation(slot_to_center_)),
      blocks_(rows.make_center_blocks(center_count_)),
      previous_centers_(center_count_, rows.column_count, 0.0),
      drifts_(center_count_),
      upper_bounds_(rows.row_count, float(kInfinity)),
      lower_bounds_(rows.row_count, round_up(group_count_, 4), float(kInfinity)) {
  if (CenterScreen::is_worthwhile(rows, center_count_))
    screen_ = std::make_unique<CenterScreen>(context, rows, centers);
  for (size_t row = 0; row < rows.row_count; ++row)
    std::fill_n(lower_bounds_[row], group_count_, 0.0f);
  for (const Index row : excluded_rows)
    std::fill_n(lower_bounds_[row], group_count_, float(kInfinity)), upper_bounds_[row] = 0;
}

std::vector<Assignment::Move> Assignment::update(MatrixView<const double> centers) {
  const size_t column_count = rows_.column_count;
  parallel_for(
      context_, center_count_, round_up(compute_grain(column_count), kLanes), [&](Chunk chunk) {
        for (size_t slot = chunk.begin; slot < chunk.end; ++slot) {
          const Index center = slot_to_center_[slot];
          const double squared_shift =
              compute_squared_distance(centers[center], previous_centers_[center], column_count);
          drifts_[center] = 0;
          if (squared_shift == 0) continue;
          // The distance kernel rounds a center to the rows' type, which can add to its drift.
          const double squared_norm = std::transform_reduce(
              centers[center], centers[center] + column_count, centers[center], 0.0);
          drifts_[center] =
              static_cast<float>(std::sqrt(squared_shift) + 2e-7 * std::sqrt(squared_norm));
          std::copy_n(centers[center], column_count, previous_centers_[center]);
          blocks_->set(slot, centers[center]);
        }
        for (size_t slot = chunk.begin; screen_ && slot < chunk.end; slot += kLanes) {
          screen_->set_block(slot / kLanes, centers,
                             {&slot_to_center_[slot], std::min(kLanes, chunk.end - slot)});
        }
      });
  group_drifts_.assign(lower_bounds_.columns, 0);
  for (size_t slot = 0; slot < center_count_; ++slot) {
    float& max_drift = group_drifts_[slot / kLanes / blocks_per_group_];
    max_drift = std::max(max_drift, drifts_[slot_to_center_[slot]]);
  }

  std::vector<std::vector<Move>> chunk_moves(ceil_div(rows_.row_count, kGrain));
  PerWorker<Scratch> scratch(context_);
  parallel_for(context_, rows_.row_count, kGrain, [&](Chunk chunk) {
    update_rows(chunk, scratch.get(chunk), chunk_moves[chunk.index]);
  });
  std::vector<Move> moves;
  for (const std::vector<Move>& partial_moves : chunk_moves)
    moves.insert(moves.end(), partial_moves.begin(), partial_moves.end());
  return moves;
}

void Assignment::update_rows(Chunk chunk, Scratch& scratch, std::vector<Move>& moves) {
  const auto get_group = [&](Index center) {
    return size_t(center_to_slot_[center]) / kLanes >> std::countr_zero(blocks_per_group_);
  };
  std::vector<Index>& candidate_rows = scratch.candidate_rows;
  candidate_rows.resize(chunk.end - chunk.begin);
  size_t selected_count = 0;
  for (size_t row = chunk.begin; row < chunk.end; ++row) {
    const float upper = upper_bounds_[row] += drifts_[std::max(labels[row], 0)];
    float* __restrict const lower = lower_bounds_[row];
    const float* __restrict const drifts = group_drifts_.data();
    int bounds_overlap[4] = {};
    for (size_t first = 0; first < lower_bounds_.columns; first += 4) {
      for (size_t i = 0; i < 4; ++i)
        bounds_overlap[i] |= (lower[first + i] -= drifts[first + i]) <= upper;
    }
    candidate_rows[selected_count] = static_cast<Index>(row);
    selected_count += bounds_overlap[0] | bounds_overlap[1] | bounds_overlap[2] | bounds_overlap[3];
  }
  candidate_rows.resize(selected_count);

  // Scan the group of each row's current center first, because that tightens its upper bound.
  for (const Index row : candidate_rows) {
    scratch.best[row - chunk.begin] = {kInfinity, kInfinity, -1};
    scratch.rows_by_group[get_group(std::max(labels[row], 0))].push_back(row);
  }
  for (size_t group = 0; group < group_count_; ++group) {
    scratch.query_rows.swap(scratch.rows_by_group[group]);
    scratch.rows_by_group[group].clear();
    scan_group(group, chunk.begin, scratch);
  }
  for (size_t group = 0; group_count_ > 1 && group < group_count_; ++group) {
    scratch.query_rows.resize(candidate_rows.size());
    selected_count = 0;
    for (const Index row : candidate_rows) {
      scratch.query_rows[selected_count] = row;
      const bool is_other_group = group != get_group(std::max(labels[row], 0));
      selected_count += is_other_group & (lower_bounds_[row][group] <= upper_bounds_[row]);
    }
    scratch.query_rows.resize(selected_count);
    scan_group(group, chunk.begin, scratch);
    context_.checkpoint(chunk.worker);
  }
  for (const Index row : candidate_rows) {
    const Scratch::Candidate& best = scratch.best[row - chunk.begin];
    lower_bounds_[row][get_group(best.center)] =
        std::sqrt(float(best.second_score)) * (1 - kRelativeMargin);
    if (best.center != labels[row]) moves.push_back({row, std::exchange(labels[row], best.center)});
  }
}

// Sets scratch.two_smallest for each query row. If no center of the block can be the row's nearest,
// the scores may be lower bounds.
void Assignment::scan_block(size_t block, size_t first_row, Scratch& scratch) const {
  const std::span<const Index> query_rows = scratch.query_rows;
  const size_t lane_count = std::min(kLanes, center_count_ - block * kLanes);
  const auto scan_exactly = [&](std::span<const Index> rows, TwoSmallest* out) {
    blocks_->compute_distances(rows, block, scratch.scores[0]);
    find_two_smallest({scratch.scores[0], rows.size(), kLanes}, lane_count, out);
  };
  if (!screen_) return scan_exactly(query_rows, scratch.two_smallest.data());

  screen_->bound_distances(query_rows, block, scratch.scores[0]);
  find_two_smallest({scratch.scores[0], query_rows.size(), kLanes}, lane_count,
                    scratch.two_smallest.data());
  scratch.screened_rows.clear(), scratch.screened_indices.clear();
  for (size_t i = 0; i < query_rows.size(); ++i) {
    const double best_score =
        std::min(scratch.best[query_rows[i] - first_row].score, scratch.group_best[i].score);
    if (scratch.two_smallest[i].first > best_score * (1 + 10 * kRelativeMargin)) continue;
    scratch.screened_rows.push_back(query_rows[i]);
    scratch.screened_indices.push_back(static_cast<Index>(i));
  }
  scan_exactly(scratch.screened_rows, scratch.screened_two_smallest.data());
  for (size_t i = 0; i < scratch.screened_indices.size(); ++i)
    scratch.two_smallest[scratch.screened_indices[i]] = scratch.screened_two_smallest[i];
}

void Assignment::scan_group(size_t group, size_t first_row, Scratch& scratch) {
  const std::span<const Index> query_rows = scratch.query_rows;
  const size_t begin = group * blocks_per_group_ * kLanes;
  const size_t end = std::min(center_count_, begin + blocks_per_group_ * kLanes);
  std::fill_n(scratch.group_best.begin(), query_rows.size(),
              Scratch::Candidate{kInfinity, kInfinity, 0});
  for (size_t first_slot = begin; first_slot < end; first_slot += kLanes) {
    scan_block(first_slot / kLanes, first_row, scratch);
    for (size_t i = 0; i < query_rows.size(); ++i) {
      const TwoSmallest smallest = scratch.two_smallest[i];
      const Index center = slot_to_center_[first_slot + smallest.lane];
      Scratch::Candidate& best = scratch.group_best[i];
      const double second_score =
          std::min({best.second_score, smallest.second, std::max(best.score, smallest.first)});
      if (std::pair(smallest.first, center) <= std::pair(best.score, best.center) ||
          first_slot == begin)
        best.score = smallest.first, best.center = center;
      best.second_score = second_score;
    }
  }
  for (size_t i = 0; i < query_rows.size(); ++i) {
    const Scratch::Candidate& group_best = scratch.group_best[i];
    Scratch::Candidate& best = scratch.best[query_rows[i] - first_row];
    const float distance = std::sqrt(float(group_best.score));
    lower_bounds_[query_rows[i]][group] = distance * (1 - kRelativeMargin);
    if (best.center < 0 ||
        std::pair(group_best.score, group_best.center) < std::pair(best.score, best.center)) {
      best = group_best;
      upper_bounds_[query_rows[i]] = distance * (1 + kRelativeMargin);
    }
  }
}

Array<double> Assignment::compute_distances() const {
  Array<double> distances(rows_.row_count);
  parallel_for(context_, rows_.row_count, kGrain, [&](Chunk chunk) {
    std::vector<std::vector<Index>> rows_by_block(ceil_div(center_count_, kLanes));
    for (size_t row = chunk.begin; row < chunk.end; ++row)
      rows_by_block[center_to_slot_[labels[row]] / kLanes].push_back(Index(row));
    Matrix<double> scores(chunk.end - chunk.begin, kLanes);
    for (size_t block = 0; block < rows_by_block.size(); ++block) {
      blocks_->compute_distances(rows_by_block[block], block, scores[0]);
      size_t i = 0;
      for (const Index row : rows_by_block[block])
        distances[row] = scores[i++][center_to_slot_[labels[row]] % kLanes];
    }
  });
  return distances;
}

}  // namespace nearfield::cluster
