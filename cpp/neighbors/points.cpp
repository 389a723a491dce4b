#include "neighbors/points.hpp"

#include "neighbors/byte_space.hpp"
#include "neighbors/dense_space.hpp"
#include "neighbors/projection_tree.hpp"
#include "neighbors/sparse_space.hpp"

namespace nearfield::neighbors {
namespace {

using namespace linalg;

template <class TypedInput, class Rows, class TypedSpace>
class TypedPoints final : public Points {
 public:
  TypedPoints(Rows rows, Metric metric) : Points(metric), rows_(std::move(rows)) {}

  const RowScaling& scaling() const override { return rows_.scaling(); }
  ScanCosts costs() const override { return TypedSpace::estimate_costs(rows_, get_norm(metric())); }

  const StandardizedRows* dense_rows() const override {
    if constexpr (std::is_same_v<Rows, StandardizedRows>) return &rows_;
    return nullptr;
  }

  std::unique_ptr<Points> make_query_points(Context& context, const Input& input) const override {
    return std::make_unique<TypedPoints>(Rows(context, std::get<TypedInput>(input), rows_),
                                         metric());
  }

  std::unique_ptr<Space> make_space(Context& context, std::span<const Index> order,
                                    const Space* fitted) const override {
    if (fitted && fitted->byte_codes())
      return std::make_unique<ByteSpace>(context, *dense_rows(), order);
    return std::make_unique<TypedSpace>(context, rows_, get_norm(metric()), order, fitted);
  }

  Matrix<float> compute_principal_scores(Context& context,
                                         const decomposition::AxesOptions& options,
                                         Random random) const override {
    using namespace decomposition;
    return project_rows(context, rows_, compute_principal_axes(context, rows_, options, random));
  }

  Matrix<float> compute_sketch(Context& context, Random random) const override {
    if constexpr (std::is_same_v<Rows, StandardizedRows>) {
      if (rows_.columns() <= kSketchColumns) {
        Matrix<float> full_rows(size(), rows_.padded_columns());
        parallel_for(context, size(), 1024, [&](Chunk chunk) {
          for (size_t row = chunk.begin; row < chunk.end; ++row) rows_.read(row, full_rows[row]);
        });
        return full_rows;
      }
    }
    return compute_principal_scores(
        context, {.axis_count = kSketchColumns, .sample_size = 1024, .iterations = 2}, random);
  }

 private:
  Rows rows_;
};

}  // namespace

std::unique_ptr<Points> make_points(Context& context, const Input& input, Metric metric) {
  if (const auto* sparse = std::get_if<SparseInput>(&input)) {
    return std::make_unique<TypedPoints<SparseInput, SparseRows, SparseSpace>>(
        SparseRows(context, *sparse, get_row_norm(metric)), metric);
  }
  return std::make_unique<TypedPoints<StoredRows, StandardizedRows, DenseSpace>>(
      StandardizedRows(context, std::get<StoredRows>(input), get_row_norm(metric)), metric);
}

}  // namespace nearfield::neighbors
