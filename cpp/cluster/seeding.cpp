#include "cluster/seeding.hpp"

#include <limits>
#include <numeric>

namespace nearfield::cluster {
namespace {

constexpr size_t kGrain = 256;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Tracks each row's squared distance to its nearest center, and evaluates up to kLanes candidate
// centers per pass.
class Seeder {
 public:
  Seeder(Context& context, const Rows& rows, std::span<const double> weights, Seeding seeding)
      : context_(context),
        rows_(rows),
        weights_(weights),
        seeding_(seeding),
        all_indices_(make_identity_permutation(rows.row_count)),
        min_distances_(rows.row_count, kInfinity),
        scores_(kLanes, rows.row_count),
        cumulative_weights_(ceil_div(rows.row_count, kGrain)),
        candidate_block_(rows.make_center_blocks(kLanes)) {
    update_sampling_weights(kLanes);
  }

  // Adds the candidate that minimizes the inertia as a center, and returns its index.
  size_t add_best_candidate(MatrixView<const double> candidates) {
    for (size_t lane = 0; lane < candidates.rows; ++lane)
      candidate_block_->set(lane, candidates[lane]);
    Matrix<double> inertias(cumulative_weights_.size(), kLanes);
    parallel_for(context_, rows_.row_count, kGrain, [&](Chunk chunk) {
      double scores[kGrain * kLanes], sums[kLanes] = {};
      candidate_block_->compute_distances({&all_indices_[chunk.begin], chunk.end - chunk.begin}, 0,
                                          scores);
      for (size_t row = chunk.begin; row < chunk.end; ++row) {
        const double* const row_scores = scores + (row - chunk.begin) * kLanes;
        const double min_distance = min_distances_[row], weight = weights_[row];
        for (size_t lane = 0; lane < kLanes; ++lane)
          sums[lane] +=
              weight * (row_scores[lane] < min_distance ? row_scores[lane] : min_distance);
      }
      for (size_t lane = 0; lane < candidates.rows; ++lane) {
        float* const stored_scores = scores_[lane] + chunk.begin;
        for (size_t i = 0; i < chunk.end - chunk.begin; ++i)
          stored_scores[i] = static_cast<float>(scores[i * kLanes + lane]);
      }
      std::copy_n(sums, kLanes, inertias[chunk.index]);
    });
    for (size_t chunk_index = 1; chunk_index < inertias.rows; ++chunk_index) {
      for (size_t lane = 0; lane < kLanes; ++lane) inertias[0][lane] += inertias[chunk_index][lane];
    }
    const size_t best = std::min_element(inertias[0], inertias[0] + candidates.rows) - inertias[0];
    update_sampling_weights(best);
    return best;
  }

  Index sample_row(Random& random) const {
    if (seeding_ == Seeding::farthest && min_distances_[0] < kInfinity) {
      return *std::ranges::max_element(all_indices_, {}, [&](Index row) {
        return weights_[row] > 0 ? min_distances_[row] : -1;
      });
    }
    double remaining_weight = double(random.next_bits() >> 11) * 0x1p-53 *
                              cumulative_weights_[cumulative_weights_.size() - 1];
    const size_t chunk_index = std::upper_bound(cumulative_weights_.begin(),
                                                cumulative_weights_.end() - 1, remaining_weight) -
                               cumulative_weights_.begin();
    if (chunk_index > 0) remaining_weight -= cumulative_weights_[chunk_index - 1];
    // If every row is already a center, fall back to the first row with positive weight.
    size_t selected_row =
        std::ranges::find_if(weights_, [](double weight) { return weight > 0; }) - weights_.begin();
    for (size_t row = chunk_index * kGrain;
         row < std::min(rows_.row_count, (chunk_index + 1) * kGrain) && remaining_weight >= 0;
         ++row) {
      if (get_sampling_weight(row) > 0)
        selected_row = row, remaining_weight -= get_sampling_weight(row);
    }
    return static_cast<Index>(selected_row);
  }

 private:
  double get_sampling_weight(size_t row) const {
    const bool by_distance = seeding_ == Seeding::plus_plus && min_distances_[row] < kInfinity;
    return weights_[row] * (by_distance ? min_distances_[row] : min_distances_[row] > 0);
  }

  // Updates the minimum distances with the candidate in `lane` (none if `lane` is kLanes), and
  // recomputes the cumulative sampling weights.
  void update_sampling_weights(size_t lane) {
    parallel_for(context_, cumulative_weights_.size(), 32, [&](Chunk chunk) {
      for (size_t chunk_index = chunk.begin; chunk_index < chunk.end; ++chunk_index) {
        double total = 0;
        for (size_t row = chunk_index * kGrain;
             row < std::min(rows_.row_count, (chunk_index + 1) * kGrain); ++row) {
          if (lane < kLanes)
            min_distances_[row] = std::min<double>(min_distances_[row], scores_[lane][row]);
          total += get_sampling_weight(row);
        }
        cumulative_weights_[chunk_index] = total;
      }
    });
    std::partial_sum(cumulative_weights_.begin(), cumulative_weights_.end(),
                     cumulative_weights_.begin());
  }

  Context& context_;
  const Rows& rows_;
  std::span<const double> weights_;
  Seeding seeding_;
  Array<Index> all_indices_;
  Array<double> min_distances_;
  Matrix<float> scores_;              // one row per candidate
  Array<double> cumulative_weights_;  // one entry per chunk of kGrain rows
  std::unique_ptr<CenterBlocks> candidate_block_;
};

}  // namespace

void initialize_centers(Context& context, const Rows& rows, std::span<const double> weights,
                        Seeding seeding, MatrixView<double> centers, size_t initial_count,
                        Random random) {
  if (initial_count == centers.rows) return;
  Seeder seeder(context, rows, weights, seeding);
  for (size_t center = 0; center < initial_count; ++center)
    seeder.add_best_candidate(centers.slice(center, center + 1));
  const size_t trial_count = seeding == Seeding::plus_plus ? 2 + size_t(std::log(centers.rows)) : 1;
  for (size_t center = initial_count; center < centers.rows; ++center) {
    Matrix<double> candidates(center > 0 ? std::min(trial_count, kLanes) : 1, rows.column_count,
                              0.0);
    for (size_t i = 0; i < candidates.rows; ++i)
      rows.add_scaled_row(seeder.sample_row(random), 1, candidates[i]);
    std::copy_n(candidates[seeder.add_best_candidate(candidates)], rows.column_count,
                centers[center]);
    context.progress.report("seeding", double(center + 1) / centers.rows);
  }
}

}  // namespace nearfield::cluster
