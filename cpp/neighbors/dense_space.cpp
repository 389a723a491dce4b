#include "neighbors/dense_space.hpp"

#include <cmath>
#include <cstring>

#include "base/random.hpp"

namespace nearfield::neighbors {
namespace {

using linalg::StandardizedRows;

const DenseSpace& as_dense(const Space& space) { return static_cast<const DenseSpace&>(space); }

class DenseScanner final : public Scanner {
 public:
  DenseScanner(const QuantizedPoints& points, const QuantizedPoints& queries)
      : points_(points), block_{queries, {ceil_div(points.dimensions, 2), 2 * kLanes, 0}} {}

  void load(std::span<const Index> queries) override {
    block_.query_count = queries.size();
    for (size_t lane = 0; lane < queries.size(); ++lane) {
      block_.points[lane] = queries[lane];
      const Code* const codes = block_.source.codes[queries[lane]];
      Code* const column = block_.codes[0] + 2 * lane;
      for (size_t pair = 0, pair_count = block_.codes.rows; pair < pair_count; ++pair) {
        std::memcpy(column + pair * 2 * kLanes, codes + 2 * pair, 2 * sizeof(Code));
      }
    }
  }

  void scan(std::span<const Index> candidates, TopKSelector& top_k) override {
    scan_tile(points_, block_, candidates, top_k);
  }

 private:
  const QuantizedPoints& points_;
  QueryBlock block_;
};

// Scales for the 98th percentile of the row extents, so that an outlier does not reduce the
// quantization resolution of the other rows.
float compute_quantization_scale(const StandardizedRows& rows, Norm norm) {
  std::vector<float> row(rows.padded_columns()), extents;
  for (const Index row_index : draw_stratified_sample(rows.rows(), 512, Random(0))) {
    rows.read(row_index, row.data());
    float squared_norm = 0, max_magnitude = 0;
    for (const float value : row)
      squared_norm += value * value, max_magnitude = std::max(max_magnitude, std::abs(value));
    if (squared_norm > 0)
      extents.push_back(norm == Norm::l2 ? std::sqrt(squared_norm) : max_magnitude);
  }
  if (extents.empty()) return 1;
  const auto percentile = extents.begin() + (extents.size() - 1) * 98 / 100;
  std::nth_element(extents.begin(), percentile, extents.end());
  return get_code_bound(norm, rows.columns()) / (2 * *percentile);
}

}  // namespace

DenseSpace::DenseSpace(Context& context, const StandardizedRows& rows, Norm norm,
                       std::span<const Index> order, const Space* fitted)
    : DenseRowSpace(rows, norm, order, estimate_costs(rows, norm)),
      points_{.norm = norm,
              .dimensions = rows.columns(),
              .scale =
                  fitted ? as_dense(*fitted).points_.scale : compute_quantization_scale(rows, norm),
              .values = {size(), rows.padded_columns()},
              .codes = {size(), round_up(rows.columns(), 2 * kLanes)},
              .half_norms = Array<std::int32_t>(size()),
              .lengths = Array<float>(size()),
              .is_clipped = Array<bool>(size())} {
  parallel_for(context, size(), compute_grain(rows.padded_columns()), [&](Chunk chunk) {
    for (size_t i = chunk.begin; i < chunk.end; ++i) rows.read(order[i], points_.values[i]);
    quantize_points(points_, chunk.begin, chunk.end);
  });
  if (!fitted && costs().has_kd_tree) kd_tree_.emplace(context, points_);
}

ScanCosts DenseSpace::estimate_costs(const StandardizedRows& rows, Norm norm) {
  const double tile_cycles =
      8 + (norm == Norm::l2 ? 0.6 : 0.9) * static_cast<double>(rows.columns());
  return {.sequential = tile_cycles,
          .random_access = tile_cycles + 40,
          .typical_candidate_count = 2000,
          .has_kd_tree =
              rows.columns() <= KdTree::kMaxDimensions && rows.rows() > 4 * KdTree::kLeafSize};
}

std::unique_ptr<Scanner> DenseSpace::make_scanner(const Space& queries) const {
  return std::make_unique<DenseScanner>(points_, as_dense(queries).points_);
}

}  // namespace nearfield::neighbors
