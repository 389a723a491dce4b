#include "cluster/compression.hpp"

#include <limits>

#include "base/random.hpp"
#include "cluster/nearest_centers.hpp"

namespace nearfield::cluster {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr size_t kSampleSize = 63;
constexpr size_t kFirstBatchDivisor = 8;
constexpr size_t kMinNoisyColumns = 8;
constexpr size_t kFirstBatchIterations = 3;

// k-means iterations reduce the variance within groups. That matters when groups are compressed
// many times, which is when chunks are small.
constexpr size_t kMaxIterations = 4;
// The maxima of iterations times rows, and of iterations times values.
constexpr size_t kIterationRowBudget = 1 << 14, kIterationValueBudget = 1 << 20;

// The map to float32 coordinates. It is fitted to quantiles of a sample, so that outliers do not
// reduce the precision of the other rows. Outliers are clipped before their squares overflow.
class FloatScaling {
 public:
  FloatScaling(std::span<const Group> groups, size_t column_count) : origin_(column_count) {
    const Array<Index> sample = draw_stratified_sample(groups.size(), kSampleSize, Random(0));
    std::vector<double> values(sample.size()), radii(sample.size());
    for (size_t column = 0; column < column_count; ++column) {
      for (size_t i = 0; i < sample.size(); ++i) values[i] = groups[sample[i]].mean[column];
      origin_[column] = find_median(values);
    }
    for (size_t i = 0; i < sample.size(); ++i) radii[i] = compute_radius(groups[sample[i]]);
    std::erase(radii, 0.0);
    if (radii.empty()) {
      radii.push_back(0);
      for (const Group& group : groups) radii[0] = std::max(radii[0], compute_radius(group));
    }
    scale_ = 1 / std::max(find_median(radii), 1e-300);
  }

  void transform_row(const double* row, float* out, size_t stride = 1) const {
    for (size_t column = 0; column < origin_.size(); ++column) {
      const auto value = static_cast<float>((row[column] - origin_[column]) * scale_);
      out[column * stride] = std::min(std::max(value, -1e15f), 1e15f);
    }
  }

  // Writes the means of the groups [first, first + kLanes), repeating the last group as padding.
  void transform_block(std::span<const Group> groups, size_t first, float* block) const {
    for (size_t lane = 0; lane < kLanes; ++lane)
      transform_row(groups[std::min(first + lane, groups.size() - 1)].mean, block + lane, kLanes);
  }

 private:
  static double find_median(std::vector<double>& values) {
    std::ranges::nth_element(values, values.begin() + values.size() / 2);
    return values[values.size() / 2];
  }

  double compute_radius(const Group& group) const {
    double radius = 0;
    for (size_t column = 0; column < origin_.size(); ++column)
      radius = std::max(radius, std::abs(group.mean[column] - origin_[column]));
    return radius;
  }

  std::vector<double> origin_;
  double scale_;
};

// Samples `count` groups without replacement, in proportion to weight times squared distance, as
// those with the largest keys (Efraimidis and Spirakis 2006). Null `distances` are all equal.
std::vector<Index> sample_groups(Context& context, std::span<const Group> groups,
                                 const float* distances, size_t count, Random random) {
  std::vector<std::pair<double, Index>> keys;
  double min_key = -1;
  const auto keep_largest_keys = [&] {
    std::ranges::nth_element(keys, keys.begin() + (count - 1), std::greater());
    keys.resize(count);
    min_key = keys.back().first;
    context.progress.poll();
  };
  for (size_t i = 0; i < groups.size(); ++i) {
    const double mass = groups[i].weight * (distances ? distances[i] : 1);
    const double uniform = random.uniform() + 0x1p-25;
    // The key is at most mass / uniform, so most groups need no logarithm.
    if (mass <= min_key * uniform) continue;
    keys.emplace_back(mass / -std::log1p(-uniform), Index(i));
    if (keys.size() == 2 * count) keep_largest_keys();
  }
  keep_largest_keys();
  std::vector<Index> sample;
  for (const auto& key : keys) sample.push_back(key.second);
  std::ranges::sort(sample);
  return sample;
}

}  // namespace

// The updates are those of Chan, Golub and LeVeque (1983), which are exact for duplicate rows.
GroupStatistics merge_groups(Context& context, std::span<const Group> groups, size_t column_count,
                             std::span<const Index> labels, size_t label_count) {
  GroupStatistics merged{Array<double>(label_count, 0),
                         {label_count, column_count, 0},
                         {label_count, column_count, 0}};
  for (size_t i = 0; i < groups.size(); ++i) {
    if (i % 4096 == 0) context.progress.poll();
    const Group group = groups[i];
    if (labels[i] < 0 || group.weight == 0) continue;
    const double previous_weight = merged.weights[labels[i]];
    const double fraction = group.weight / (merged.weights[labels[i]] += group.weight);
    const double pair_weight = fraction * previous_weight;
    double* __restrict const mean = merged.means[labels[i]];
    double* __restrict const squares = merged.squares[labels[i]];
    for (size_t column = 0; column < column_count; ++column) {
      const double deviation = group.mean[column] - mean[column];
      mean[column] += fraction * deviation;
      squares[column] += pair_weight * deviation * deviation;
    }
    if (!group.squares) continue;
    for (size_t column = 0; column < column_count; ++column)
      squares[column] += group.squares[column];
  }
  return merged;
}

Array<Index> find_close_centers(Context& context, std::span<const Group> groups,
                                MatrixView<const double> centers,
                                MatrixView<const double> variances, double max_deviation) {
  const size_t column_count = centers.columns;
  const FloatScaling scaling(groups, column_count);
  Matrix<float> scaled_centers(centers.rows, column_count);
  for (size_t i = 0; i < centers.rows; ++i) scaling.transform_row(centers[i], scaled_centers[i]);
  Matrix<double> precisions = make_copy(variances);
  for (double& value : precisions.values) value = 1 / value;
  Array<Index> labels(groups.size());
  const size_t grain = kLanes * compute_grain(scaled_centers.values.size());
  parallel_for(context, groups.size(), grain, [&](Chunk chunk) {
    Array<float> block(kLanes * column_count);
    for (size_t first = chunk.begin; first < chunk.end; first += kLanes) {
      Index nearest[kLanes] = {};
      float distances[kLanes];
      std::ranges::fill(distances, kInfinity);
      scaling.transform_block(groups, first, block.data());
      update_nearest_centers(block.data(), scaled_centers.view(), 0, nearest, distances);
      for (size_t i = first; i < std::min(first + kLanes, chunk.end); ++i) {
        const Group& group = groups[i];
        const Index label = nearest[i - first];
        double total = 0;
        for (size_t column = 0; column < column_count; ++column) {
          const double deviation = group.mean[column] - centers[label][column];
          const double variance = group.squares ? group.squares[column] / group.weight : 0;
          total += (deviation * deviation + variance) * precisions[label][column];
        }
        labels[i] = total <= max_deviation * static_cast<double>(column_count) ? label : -1;
      }
    }
  });
  return labels;
}

GroupStatistics compress_groups(Context& context, std::span<const Group> groups,
                                size_t column_count, size_t max_group_count, std::uint64_t seed) {
  if (groups.size() <= max_group_count) {
    return merge_groups(context, groups, column_count, make_identity_permutation(groups.size()),
                        groups.size());
  }
  const FloatScaling scaling(groups, column_count);
  Matrix<float> blocks(ceil_div(groups.size(), kLanes), kLanes * column_count);
  parallel_for(context, blocks.rows, compute_grain(blocks.columns), [&](Chunk chunk) {
    for (size_t block = chunk.begin; block < chunk.end; ++block)
      scaling.transform_block(groups, block * kLanes, blocks[block]);
  });
  Matrix<float> centers(max_group_count, column_count);
  Array<Index> labels(blocks.rows * kLanes, 0);
  Array<float> distances(labels.size(), kInfinity);
  const auto assign_groups = [&](size_t begin, size_t end) {
    parallel_for(
        context, blocks.rows, compute_grain((end - begin) * column_count), [&](Chunk chunk) {
          for (size_t block = chunk.begin; block < chunk.end; ++block) {
            update_nearest_centers(blocks[block], centers.view().slice(begin, end), Index(begin),
                                   &labels[block * kLanes], &distances[block * kLanes]);
          }
        });
  };

  const auto refine_centers = [&](size_t center_count, size_t iteration_count) {
    for (size_t iteration = 0; iteration < iteration_count; ++iteration) {
      const GroupStatistics merged =
          merge_groups(context, groups, column_count, labels, center_count);
      for (size_t i = 0; i < center_count; ++i) {
        if (merged.weights[i] > 0) scaling.transform_row(merged.means[i], centers[i]);
      }
      std::ranges::fill(distances, kInfinity);
      assign_groups(0, center_count);
    }
  };
  const size_t iteration_count = std::min({kMaxIterations, kIterationRowBudget / groups.size(),
                                           kIterationValueBudget / (groups.size() * column_count)});

  // This is k-means++ with the centers sampled in batches that double in size.
  size_t end = ceil_div(max_group_count, kFirstBatchDivisor);
  for (size_t begin = 0; begin < end;
       begin = std::exchange(end, std::min(2 * end, max_group_count))) {
    const std::vector<Index> sample = sample_groups(
        context, groups, begin ? distances.data() : nullptr, end - begin, Random(seed, begin));
    for (size_t i = begin; i < end; ++i)
      scaling.transform_row(groups[sample[i - begin]].mean, centers[i]);
    assign_groups(begin, end);
    // In many dimensions, the noise of a sampled row can exceed the separation of the clusters. If
    // refining all centers is too expensive, refining the first batch averages that noise.
    if (begin == 0 && iteration_count < 2 && column_count >= kMinNoisyColumns)
      refine_centers(end, kFirstBatchIterations);
  }
  refine_centers(max_group_count, iteration_count);
  return merge_groups(context, groups, column_count, labels, max_group_count);
}

}  // namespace nearfield::cluster
