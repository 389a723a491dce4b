#include "tables/ordered_bins.hpp"

#include <cmath>
#include <limits>

namespace nearfield::tables {
namespace {

// A candidate first bin that stops at `end`. For a bin mean m, the total cost is the parabola
// cost + weight (m - mean)^2.
struct Segment {
  double upper_bound;  // optimal for means between the previous segment's upper_bound and this
  double cost, weight, mean;
  Index end;
};

// The minimum cost as a piecewise quadratic function of the first bin's mean.
class LowerEnvelope {
 public:
  explicit LowerEnvelope(Index end, double cost) : segments_{{kMeanBound, cost, 0, 0, end}} {}

  // Adds an empty first bin as a candidate. `cost` is that of the values from `end` on.
  void add_candidate(Index end, double cost) {
    next_segments_.clear();
    const auto extend_candidate_to = [&](double upper_bound) {
      if (next_segments_.empty() || next_segments_.back().end != end)
        next_segments_.push_back({upper_bound, cost, 0, 0, end});
      next_segments_.back().upper_bound = upper_bound;
    };
    double segment_low = -kMeanBound;
    for (Segment segment : segments_) {
      const double segment_high = segment.upper_bound,
                   radius = std::sqrt(std::max(0.0, cost - segment.cost) / segment.weight);
      const double low = std::max(segment_low, segment.mean - radius),
                   high = std::min(segment_high, segment.mean + radius);
      if (low < high) {
        if (low > segment_low) extend_candidate_to(low);
        segment.upper_bound = high;
        next_segments_.push_back(segment);
      }
      if (low >= high || high < segment_high) extend_candidate_to(segment_high);
      segment_low = segment_high;
    }
    segments_.swap(next_segments_);
  }

  // Adds `value` to every candidate bin (Welford 1962), and returns the segment of minimum cost.
  const Segment& add_value(double value, double weight) {
    const Segment* best = segments_.data();
    for (Segment& segment : segments_) {
      const double deviation = value - segment.mean,
                   weight_fraction = weight / (segment.weight + weight);
      segment.cost += deviation * deviation * weight_fraction * segment.weight;
      segment.mean += deviation * weight_fraction;
      segment.weight += weight;
      best = segment.cost < best->cost ? &segment : best;
    }
    return *best;
  }

 private:
  static constexpr double kMeanBound = 2;  // exceeds the magnitude of every value

  std::vector<Segment> segments_, next_segments_;
};

}  // namespace

// The suffixes that b bins can cover start at bin_count - b + i, for i < start_count.
OrderedBins compute_ordered_bins(Context& context, std::span<const double> values,
                                 std::span<const double> weights, size_t bin_count,
                                 bool keep_table) {
  const size_t start_count = values.size() - bin_count + 1;
  OrderedBins result{
      {0}, {keep_table ? bin_count : 0, values.size(), std::numeric_limits<double>::quiet_NaN()}};
  Matrix<Index> ends(bin_count, start_count);
  Array<double> costs(start_count, 0.0);  // the previous row's costs, updated in place
  for (size_t row = 0; row < bin_count; ++row) {
    const size_t first_start = bin_count - 1 - row;
    LowerEnvelope envelope(static_cast<Index>(first_start + start_count), costs[start_count - 1]);
    for (size_t i = start_count; i-- > 0;) {
      if (i % 256 == 0) context.progress.poll();
      if (row > 0 && i + 1 < start_count)
        envelope.add_candidate(static_cast<Index>(first_start + i + 1), costs[i]);
      const Segment& best = envelope.add_value(values[first_start + i], weights[first_start + i]);
      costs[i] = best.cost;
      ends[row][i] = best.end;
    }
    if (keep_table) std::copy(costs.begin(), costs.end(), result.table[row] + first_start);
  }
  for (size_t row = bin_count; row-- > 0;) {
    result.cuts.push_back(ends[row][result.cuts.back() - (bin_count - 1 - row)]);
  }
  return result;
}

}  // namespace nearfield::tables
