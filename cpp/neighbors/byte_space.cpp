#include "neighbors/byte_space.hpp"

#include <cmath>

namespace nearfield::neighbors {
namespace {

using linalg::StandardizedRows;

class ByteScanner final : public Scanner {
 public:
  ByteScanner(const ByteSpace& space, const ByteSpace& queries)
      : space_(space),
        queries_(queries),
        panels_(kLanes, *queries.byte_codes()),
        query_values_(kLanes, panels_.source.depth),
        buffer_(panels_.source.depth) {}

  void load(std::span<const Index> queries) override {
    panels_.load(queries);
    for (size_t lane = 0; lane < queries.size(); ++lane)
      queries_.read(queries[lane], query_values_[lane]);
  }

  void scan(std::span<const Index> candidates, TopKSelector& top_k) override {
    scan_byte_codes(space_, panels_, query_values_, candidates, buffer_.data(), top_k);
  }

 private:
  const ByteSpace &space_, &queries_;
  CodePanels panels_;
  Matrix<float> query_values_;
  Array<float> buffer_;
};

ScanCosts estimate_costs(const StandardizedRows& rows) {
  const double tile_cycles = 12 + 0.3 * static_cast<double>(rows.columns());
  return {.sequential = tile_cycles,
          .random_access = tile_cycles + 40,
          .typical_candidate_count = 2000};
}

Array<Index> get_rows(const Space& space, std::span<const Index> points) {
  Array<Index> rows(points.size());
  std::ranges::transform(points, rows.begin(), [&](Index point) { return space.row(point); });
  return rows;
}

}  // namespace

ByteSpace::ByteSpace(Context& context, const StandardizedRows& rows, std::span<const Index> order)
    : DenseRowSpace(rows, Norm::l2, order, estimate_costs(rows)),
      codes_(size(), rows.padded_columns()) {
  parallel_for(context, size(), compute_grain(codes_.depth), [&](Chunk chunk) {
    Array<float> values(codes_.depth);
    for (size_t point = chunk.begin; point < chunk.end; ++point) {
      read(point, values.data());
      if (point + 1 < chunk.end) prefetch_values(point + 1);
      rotate_row(values);
      encode_row(values.data(), codes_, point);
    }
  });
}

ByteSpace::ByteSpace(Context& context, const ByteSpace& source, std::span<const Index> order)
    : DenseRowSpace(source.rows(), Norm::l2, get_rows(source, order), source.costs()),
      codes_(size(), source.codes_.depth) {
  parallel_for(context, size(), compute_grain(codes_.depth / 16), [&](Chunk chunk) {
    for (size_t point = chunk.begin; point < chunk.end; ++point) {
      std::copy_n(source.codes_.codes[order[point]], codes_.codes.columns, codes_.codes[point]);
      codes_.factors[point] = source.codes_.factors[order[point]];
    }
  });
}

bool ByteSpace::is_supported(const Points& points) {
  const StandardizedRows* const rows = points.dense_rows();
  return rows && get_norm(points.metric()) == Norm::l2 && rows->columns() <= linalg::kMaxByteDepth;
}

std::unique_ptr<Scanner> ByteSpace::make_scanner(const Space& queries) const {
  return std::make_unique<ByteScanner>(*this, static_cast<const ByteSpace&>(queries));
}

float ByteSpace::get_length(size_t point) const {
  const float distance = std::sqrt(codes_.factors[point].length) + codes_.factors[point].error;
  return distance * distance;
}

}  // namespace nearfield::neighbors
