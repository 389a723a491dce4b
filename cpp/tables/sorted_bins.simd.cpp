#include "tables/sorted_bins.hpp"

#include <limits>
#include <numeric>

#include "base/simd.hpp"
#include "tables/prefix_sums.hpp"

namespace nearfield::tables {
NEARFIELD_KERNELS_BEGIN
namespace {

constexpr size_t kCoarseStep = 64;
constexpr double kRoundingMargin = 1 + 1e-9;

struct Partition {
  std::vector<Index> cuts;  // from 0 to the last prefix index
  double error;
  double penalty;  // per bin, at which this partition is optimal

  size_t bin_count() const { return cuts.size() - 1; }
};

Partition make_partition(std::span<const PrefixSum> prefixes, std::vector<Index> cuts,
                         double penalty) {
  double error = 0;
  for (size_t i = 1; i < cuts.size(); ++i)
    error += compute_squared_error(prefixes[cuts[i - 1]], prefixes[cuts[i]]);
  return {std::move(cuts), error, penalty};
}

// Solves the penalized problem. Once the later of two starts of the last bin has the lower cost, it
// does for all later ends. So each candidate start is optimal for one interval of ends, and the
// intervals form a queue (Hirschberg and Larmore 1987).
class PenalizedSolver {
 public:
  explicit PenalizedSolver(std::span<const PrefixSum> prefixes)
      : prefixes_(prefixes),
        end_(static_cast<Index>(prefixes.size() - 1)),
        starts_(prefixes.size()),
        queue_(prefixes.size()) {}

  [[gnu::flatten, gnu::noinline]] Partition solve(Context& context, double penalty) {
    front_ = back_ = 0;
    queue_[0] = {0, 1, 0};
    for (Index end = 1; end <= end_; ++end) {
      if (end % 65536 == 0) context.progress.poll();
      while (front_ < back_ && queue_[front_ + 1].first_end <= end) ++front_;
      const Candidate best = queue_[front_];
      starts_[end] = best.start;
      if (end < end_)
        push_candidate(
            end,
            best.cost + compute_squared_error(prefixes_[best.start], prefixes_[end]) + penalty);
    }
    std::vector<Index> cuts{end_};
    while (cuts.back() > 0) cuts.push_back(starts_[cuts.back()]);
    std::reverse(cuts.begin(), cuts.end());
    return make_partition(prefixes_, std::move(cuts), penalty);
  }

 private:
  struct Candidate {
    Index start, first_end;
    double cost;  // of the values before `start`
  };

  void push_candidate(Index start, double cost) {
    for (;; --back_) {
      const Candidate previous = queue_[back_];
      // The previous candidate's bin is this range plus the new candidate's bin, so its error
      // includes the cost of merging the two.
      const RangeStatistics leading_range(prefixes_[previous.start], prefixes_[start]);
      const double cost_difference =
          cost - previous.cost - compute_squared_error(prefixes_[previous.start], prefixes_[start]);
      const auto is_better_at = [&](Index end) {
        const RangeStatistics bin(prefixes_[start], prefixes_[end]);
        const double mean_difference = bin.mean - leading_range.mean;
        return mean_difference * mean_difference * leading_range.weight * bin.weight >=
               cost_difference * (leading_range.weight + bin.weight);
      };
      Index worse_end = std::max(previous.first_end, start + 1);
      if (is_better_at(worse_end)) {
        if (back_ > front_) continue;
        queue_[back_] = {start, worse_end, cost};
        return;
      }
      if (!is_better_at(end_)) return;
      // The crossover is nearly always close to `worse_end`, so use exponential search.
      Index step = 1;
      for (; step < end_ - worse_end && !is_better_at(worse_end + step); step *= 2)
        worse_end += step;
      for (step /= 2; step > 0; step /= 2) {
        if (step < end_ - worse_end && !is_better_at(worse_end + step)) worse_end += step;
      }
      queue_[++back_] = {start, worse_end + 1, cost};
      return;
    }
  }

  std::span<const PrefixSum> prefixes_;
  Index end_;
  Array<Index> starts_;  // the start of the last bin, for each end
  Array<Candidate> queue_;
  size_t front_ = 0, back_ = 0;
};

// If both partitions are optimal at one penalty, so is a prefix of `upper` followed by a suffix of
// `lower`, spliced where a bin of `upper` lies within a bin of `lower`.
std::vector<Index> splice_partitions(const Partition& lower, const Partition& upper,
                                     size_t bin_count) {
  const size_t extra_bin_count = bin_count - lower.bin_count();
  size_t bin = 0;
  while (upper.cuts[bin + extra_bin_count + 1] > lower.cuts[bin + 1]) ++bin;
  std::vector<Index> cuts(upper.cuts.begin(), upper.cuts.begin() + bin + extra_bin_count + 1);
  cuts.insert(cuts.end(), lower.cuts.begin() + bin + 1, lower.cuts.end());
  return cuts;
}

// Searches for the penalty that yields `bin_count` bins, bracketing the count from both sides.
// `finest_error` is the error with every cut. `penalty` is an initial estimate, or 0 for none.
Partition search_penalty(Context& context, std::span<const PrefixSum> prefixes, size_t bin_count,
                         double finest_error, double penalty) {
  const auto end = static_cast<Index>(prefixes.size() - 1);
  Partition lower = make_partition(prefixes, {0, end}, std::numeric_limits<double>::infinity());
  std::vector<Index> all_cuts(prefixes.size());
  std::iota(all_cuts.begin(), all_cuts.end(), 0);
  Partition upper{std::move(all_cuts), finest_error, 0};
  if (bin_count == upper.bin_count()) return upper;

  PenalizedSolver solver(prefixes);
  while (true) {
    // At the penalty where `lower` and `upper` tie, a better partition has a bin count between
    // theirs.
    const bool is_tie_penalty = !(penalty > upper.penalty && penalty < lower.penalty);
    if (is_tie_penalty)
      penalty =
          (lower.error - upper.error) / static_cast<double>(upper.bin_count() - lower.bin_count());
    Partition candidate = solver.solve(context, penalty);
    const size_t result_bin_count = candidate.bin_count();
    if (result_bin_count == bin_count) return candidate;
    const bool is_in_bracket =
        result_bin_count > lower.bin_count() && result_bin_count < upper.bin_count();
    if (is_tie_penalty && !is_in_bracket)
      return {splice_partitions(lower, upper, bin_count), 0, penalty};
    if (is_in_bracket) (result_bin_count < bin_count ? lower : upper) = std::move(candidate);
    // On smooth data the error scales as 1 / bin_count^2, and so the penalty as 1 / bin_count^3.
    const double count_ratio =
        static_cast<double>(result_bin_count) / static_cast<double>(bin_count);
    penalty = is_in_bracket ? penalty * std::pow(count_ratio, 3) : 0;
  }
}

// Returns every `step`-th cut, plus extra cuts where the values are far apart, and the last cut.
std::vector<Index> select_coarse_cuts(std::span<const double> values, size_t step) {
  const double max_value_range = (values.back() - values.front()) * static_cast<double>(step) /
                                 static_cast<double>(values.size());
  std::vector<Index> cuts{0};
  for (size_t cut = 1, last_cut = 0; cut < values.size(); ++cut) {
    if (cut - last_cut < step && values[cut] - values[last_cut] <= max_value_range) continue;
    cuts.push_back(Index(last_cut = cut));
  }
  cuts.push_back(Index(values.size()));
  return cuts;
}

// Returns the best partition that uses only `allowed_cuts`, which include the first and last cut.
Partition solve_restricted(Context& context, std::span<const PrefixSum> prefixes,
                           std::span<const Index> allowed_cuts, size_t bin_count, double penalty) {
  Array<PrefixSum> allowed_prefixes(allowed_cuts.size());
  std::ranges::transform(allowed_cuts, allowed_prefixes.begin(),
                         [&](Index cut) { return prefixes[cut]; });
  const double finest_error =
      make_partition(prefixes, {allowed_cuts.begin(), allowed_cuts.end()}, 0).error;
  Partition partition = search_penalty(context, allowed_prefixes, bin_count, finest_error, penalty);
  for (Index& cut : partition.cuts) cut = allowed_cuts[cut];
  return make_partition(prefixes, std::move(partition.cuts), partition.penalty);
}

// Sets next[b] to the minimum over a <= b of previous[a] + compute_error(a, b), for b in [begin,
// end). The minimizing a, which is in [first, last], does not decrease with b.
template <class ComputeError>
void minimize_layer(const double* previous, double* next, size_t begin, size_t end, size_t first,
                    size_t last, const ComputeError& compute_error) {
  if (begin == end) return;
  const size_t middle = (begin + end) / 2;
  std::pair best(std::numeric_limits<double>::infinity(), first);
  for (size_t a = first; a <= std::min(last, middle); ++a) {
    const double error = previous[a] + compute_error(a, middle);
    if (error < best.first) best = {error, a};
  }
  next[middle] = best.first;
  minimize_layer(previous, next, begin, middle, first, best.second, compute_error);
  minimize_layer(previous, next, middle + 1, end, best.second, last, compute_error);
}

// Returns the cuts that a partition with an error of at most `max_error` can use. Block b is the
// cuts (coarse_cuts[b - 1], coarse_cuts[b]], and block 0 is cut 0. Omitting the values between the
// cuts of a block gives a lower bound on the error of every partition that has a cut in it.
std::vector<Index> find_feasible_cuts(Context& context, std::span<const PrefixSum> prefixes,
                                      std::span<const Index> coarse_cuts, size_t bin_count,
                                      double max_error) {
  const size_t block_count = coarse_cuts.size(), last_block = block_count - 1;
  const auto compute_forward_error = [&](size_t a, size_t b) {
    return a < b ? compute_squared_error(prefixes[coarse_cuts[a]], prefixes[coarse_cuts[b - 1] + 1])
                 : 0;
  };
  const auto compute_backward_error = [&](size_t a, size_t b) {
    return compute_forward_error(last_block - b, last_block - a);
  };
  // bounds[j][b] is a lower bound on the error of j + 1 bins that end in block b.
  const auto compute_bounds = [&](const auto& compute_error) {
    Matrix<double> bounds(bin_count - 1, block_count);
    for (size_t block = 0; block < block_count; ++block) bounds[0][block] = compute_error(0, block);
    for (size_t j = 1; j < bounds.rows; ++j) {
      minimize_layer(bounds[j - 1], bounds[j], 0, block_count, 0, last_block, compute_error);
      context.progress.poll();
    }
    return bounds;
  };
  const Matrix<double> forward = compute_bounds(compute_forward_error),
                       backward = compute_bounds(compute_backward_error);
  std::vector<Index> cuts{0};
  for (size_t block = 1; block < block_count; ++block) {
    bool is_feasible = block == last_block;
    for (size_t j = 0; j < forward.rows; ++j)
      is_feasible |=
          forward[j][block] + backward[bin_count - 2 - j][last_block - block] <= max_error;
    for (Index cut = coarse_cuts[block - 1]; is_feasible && cut < coarse_cuts[block];)
      cuts.push_back(++cut);
  }
  return cuts;
}

}  // namespace

[[gnu::flatten]] std::vector<Index> compute_sorted_bins(Context& context,
                                                        std::span<const double> values,
                                                        std::span<const double> weights,
                                                        size_t bin_count) {
  if (bin_count == 1) return {0, Index(values.size())};
  const Array<PrefixSum> prefixes = build_prefix_sums(values, weights);
  // On smooth data, about sqrt(bin_count^3 * step / value_count) of the cuts are feasible.
  const auto value_count = static_cast<double>(values.size());
  const double pruning_step = std::max(8.0, std::sqrt(value_count) / 4);
  const bool should_prune = 2 * std::pow(bin_count, 3) * pruning_step <= value_count;
  const std::vector<Index> coarse_cuts =
      select_coarse_cuts(values, should_prune ? size_t(pruning_step) : kCoarseStep);
  double penalty = 0;
  if (coarse_cuts.size() >= 4 * bin_count) {
    const Partition coarse = solve_restricted(context, prefixes, coarse_cuts, bin_count, 0);
    penalty = coarse.penalty;
    if (should_prune) {
      std::vector<Index> cuts = find_feasible_cuts(context, prefixes, coarse_cuts, bin_count,
                                                   coarse.error * kRoundingMargin);
      // The coarse cuts guarantee `bin_count` bins, even if the errors underflow.
      cuts.insert(cuts.end(), coarse.cuts.begin(), coarse.cuts.end());
      std::inplace_merge(cuts.begin(), cuts.end() - coarse.cuts.size(), cuts.end());
      cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
      if (2 * cuts.size() < values.size())
        return solve_restricted(context, prefixes, cuts, bin_count, penalty).cuts;
    }
  }
  return search_penalty(context, prefixes, bin_count, 0, penalty).cuts;
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(compute_sorted_bins)
}  // namespace nearfield::tables
