#include "supervised/design_matrix.hpp"

namespace nearfield::supervised {

DesignMatrix::DesignMatrix(const linalg::Input& input, size_t output_count, const double* center,
                           const double* scales, double bias)
    : shape_(linalg::get_shape(input)),
      output_count_(output_count),
      padded_width_(round_up(column_count(), linalg::kPadding)),
      bias_(bias),
      scaling_{center, scales} {
  if (const auto* dense = std::get_if<linalg::DenseInput>(&input)) {
    dense_ = *dense;
    return;
  }
  sparse_ = std::get<linalg::SparseInput>(input);
  padded_width_ = column_count();
  if (std::all_of(scales, scales + shape_.columns, [](double scale) { return scale == 1; })) return;
  scaled_values_ = Array<double>(shape_.entries);
  for (size_t offset = 0; offset < shape_.entries; ++offset) {
    scaled_values_[offset] = sparse_->values[offset] * scales[sparse_->indices[offset]];
  }
  sparse_->values = scaled_values_.data();
}

Array<double> DesignMatrix::pack(MatrixView<const double> coefficients) const {
  Array<double> model(size(), 0.0);
  for (size_t j = 0; j < coefficients.rows; ++j) {
    for (size_t k = 0; k < output_count_; ++k) model[get_index(k, j)] = coefficients[j][k];
  }
  return model;
}

Matrix<double> DesignMatrix::unpack(std::span<const double> model) const {
  Matrix<double> coefficients(column_count(), output_count_);
  for (size_t j = 0; j < column_count(); ++j) {
    for (size_t k = 0; k < output_count_; ++k) coefficients[j][k] = model[get_index(k, j)];
  }
  return coefficients;
}

void DesignMatrix::prefetch_rows(std::span<const Index> order, size_t position) const {
  if (position + 8 >= order.size()) return;
  const Index upcoming_row = order[position + 4];
  if (!sparse_) {
    return std::visit([&](auto view) { prefetch(view[upcoming_row], view.columns + 8); }, dense_);
  }
  prefetch(&sparse_->offsets[order[position + 8]]);
  const Offset first_offset = sparse_->offsets[upcoming_row];
  const auto entry_count =
      size_t(std::min<Offset>(sparse_->offsets[upcoming_row + 1] - first_offset, 64) + 8);
  prefetch(sparse_->indices + first_offset, entry_count);
  prefetch(sparse_->values + first_offset, entry_count);
}

RowBatch::RowBatch(const DesignMatrix& design, size_t capacity)
    : values(design.output_count_, round_up(capacity, linalg::kPadding), 0.0),
      design_(design),
      block_(design.is_sparse() ? 1 : capacity,
             design.is_sparse() ? design.output_count_ : design.padded_width_, 0.0) {
  for (size_t i = 0; !design.is_sparse() && i < capacity; ++i) {
    block_[i][design.shape_.columns] = design.bias_;
  }
}

void RowBatch::load(std::span<const Index> row_indices) {
  row_indices_ = row_indices;
  if (!design_.sparse_)
    linalg::read_rows(design_.dense_, row_indices, design_.scaling_, block_.view());
}

void RowBatch::compute_scores(const double* model) {
  const size_t output_count = design_.output_count_;
  if (!design_.sparse_) {
    return linalg::compute_row_products(block_.view().slice(0, row_indices_.size()),
                                        {model, output_count, design_.padded_width_}, values);
  }
  const linalg::SparseInput& rows = *design_.sparse_;
  const auto get_intercept = [&, bias = design_.bias_](size_t k) {
    return bias == 0 ? 0 : bias * model[rows.columns * output_count + k];
  };
  for (size_t i = 0; i < row_indices_.size(); ++i) {
    if (output_count == 1) {
      double total = get_intercept(0);
      for (Offset offset = rows.offsets[row_indices_[i]], end = rows.offsets[row_indices_[i] + 1];
           offset < end; ++offset) {
        total += rows.values[offset] * model[rows.indices[offset]];
      }
      values[0][i] = total;
      continue;
    }
    for (size_t k = 0; k < output_count; ++k) block_[0][k] = get_intercept(k);
    gather_sparse(rows, row_indices_[i], model, block_.values);
    for (size_t k = 0; k < output_count; ++k) values[k][i] = block_[0][k];
  }
}

void RowBatch::add_to(double* model) {
  const size_t output_count = design_.output_count_;
  if (!design_.sparse_) {
    return linalg::add_combinations(values, block_.view().slice(0, row_indices_.size()),
                                    {model, output_count, design_.padded_width_});
  }
  const linalg::SparseInput& rows = *design_.sparse_;
  double* const intercepts = model + design_.get_index(0, rows.columns);
  for (size_t i = 0; i < row_indices_.size(); ++i) {
    for (size_t k = 0; k < output_count; ++k)
      intercepts[k] += design_.bias_ * (block_[0][k] = values[k][i]);
    if (output_count > 1) {
      scatter_sparse(rows, row_indices_[i], block_.values, model);
    } else if (const double factor = values[0][i]; factor != 0) {
      for (Offset offset = rows.offsets[row_indices_[i]], end = rows.offsets[row_indices_[i] + 1];
           offset < end; ++offset) {
        model[rows.indices[offset]] += factor * rows.values[offset];
      }
    }
  }
}

double RowBatch::compute_squared_norm() const {
  double total = 0;
  if (!design_.sparse_) {
    linalg::compute_row_products(block_.view().slice(0, 1), block_.view().slice(0, 1),
                                 {&total, 1, 1});
    return total;
  }
  const linalg::SparseInput& rows = *design_.sparse_;
  for (Offset offset = rows.offsets[row_indices_[0]]; offset < rows.offsets[row_indices_[0] + 1];
       ++offset) {
    total += rows.values[offset] * rows.values[offset];
  }
  return total + design_.bias_ * design_.bias_;
}

Matrix<double> compute_linear_scores(Context& context, const DesignMatrix& design,
                                     const double* model, const double* intercepts) {
  Matrix<double> scores(design.row_count(), design.output_count());
  const Array<Index> all_rows = make_identity_permutation(design.row_count());
  const size_t cost_per_row =
      design.entry_count() * (design.output_count() + 2) / design.row_count() / 8;
  parallel_for(
      context, all_rows.size(), round_up(compute_grain(cost_per_row), RowBatch::kDefaultCapacity),
      [&](Chunk chunk) {
        RowBatch batch(design, std::min(RowBatch::kDefaultCapacity, all_rows.size()));
        for (size_t first = chunk.begin; first < chunk.end; first += RowBatch::kDefaultCapacity) {
          batch.load({&all_rows[first], std::min(RowBatch::kDefaultCapacity, chunk.end - first)});
          batch.compute_scores(model);
          for (size_t i = 0; i < batch.row_indices().size(); ++i) {
            for (size_t k = 0; k < scores.columns; ++k)
              scores[first + i][k] = batch.values[k][i] + intercepts[k];
          }
        }
      });
  return scores;
}

}  // namespace nearfield::supervised
