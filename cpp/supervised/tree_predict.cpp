#include <cmath>

#include "supervised/tree.hpp"

namespace nearfield::supervised {
namespace {

template <class T>
void require_no_infinity(const T* values, size_t value_count, size_t row) {
  int has_infinity = 0;
  for (size_t j = 0; j < value_count; ++j)
    has_infinity |= std::abs(values[j]) > std::numeric_limits<T>::max();
  if (has_infinity) throw_infinity_error(row);
}

// Traverses the tree for several rows in lockstep, so that their memory latencies overlap.
template <class GetValue>
void traverse(std::span<const Node> nodes, size_t first_row, size_t row_count,
              const GetValue& read_value, Offset* out) {
  std::fill_n(out, row_count, 0);
  for (bool has_advanced = nodes[0].left >= 0; has_advanced;) {
    has_advanced = false;
    for (size_t i = 0; i < row_count; ++i) {
      const Node& node = nodes[out[i]];
      const double value = read_value(first_row + i, std::max(node.column, 0));
      const Index right_mask =
          -Index((value > node.threshold) | (std::isnan(value) & !node.missing_left));
      const Index next = (node.right & right_mask) | (node.left & ~right_mask);
      out[i] = std::max<Offset>(out[i], next);
      has_advanced |= next >= 0;
    }
  }
}

template <class T>
void traverse_dense(std::span<const Node> nodes, MatrixView<const T> rows, Chunk chunk,
                    Offset* out) {
  constexpr size_t kRowsPerBatch = 8;
  for (size_t first_row = chunk.begin; first_row < chunk.end; first_row += kRowsPerBatch) {
    const size_t row_count = std::min(kRowsPerBatch, chunk.end - first_row);
    for (size_t i = first_row; i < first_row + row_count; ++i)
      require_no_infinity(rows[i], rows.columns, i);
    traverse(
        nodes, first_row, row_count, [&](size_t row, Index column) { return rows[row][column]; },
        out + first_row);
  }
}

}  // namespace

Array<Offset> find_leaves(Context& context, std::span<const Node> nodes,
                          const linalg::Input& input) {
  const linalg::Shape shape = linalg::get_shape(input);
  Array<Offset> leaves(shape.rows);
  PerWorker<Array<double>> dense_rows(context);
  parallel_for(context, shape.rows, 1024, [&](Chunk chunk) {
    if (const auto* dense = std::get_if<linalg::DenseInput>(&input)) {
      return std::visit([&](auto rows) { traverse_dense(nodes, rows, chunk, leaves.data()); },
                        *dense);
    }
    const auto& rows = std::get<linalg::SparseInput>(input);
    Array<double>& values = dense_rows.get(chunk, rows.columns, 0.0);
    for (size_t row = chunk.begin; row < chunk.end; ++row) {
      const Offset begin = rows.offsets[row], end = rows.offsets[row + 1];
      require_no_infinity(rows.values + begin, end - begin, row);
      for (Offset offset = begin; offset < end; ++offset)
        values[rows.indices[offset]] += rows.values[offset];
      Index node_index = 0;
      while (nodes[node_index].left >= 0) {
        const double value = values[nodes[node_index].column];
        const bool goes_left = std::isnan(value) ? nodes[node_index].missing_left
                                                 : value <= nodes[node_index].threshold;
        node_index = goes_left ? nodes[node_index].left : nodes[node_index].right;
      }
      leaves[row] = node_index;
      for (Offset offset = begin; offset < end; ++offset) values[rows.indices[offset]] = 0;
    }
  });
  return leaves;
}

}  // namespace nearfield::supervised
