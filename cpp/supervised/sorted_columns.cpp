#include "supervised/sorted_columns.hpp"

#include <bit>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <string>

#include "structures/transpose.hpp"

namespace nearfield::supervised {
namespace {

struct KeyedRow {
  std::uint64_t key;
  Index row;
};

constexpr std::uint64_t kZeroKey = std::uint64_t{1} << 63;

class ColumnSorter {
 public:
  void add(double value, Index row) {
    if (value == 0) return;
    if (std::isinf(value)) throw_infinity_error(row);
    if (std::isnan(value)) return missing_rows_.push_back(row);
    // Negation preserves the trailing zero bits of integers and float32 values, which sort() skips.
    const auto magnitude = std::bit_cast<std::uint64_t>(std::abs(value));
    items_.push_back({value < 0 ? kZeroKey - magnitude : kZeroKey + magnitude, row});
  }

  // Writes the added entries to `out` in sorted order, clears the sorter, and returns their count.
  Index flush(RankedEntry* out) {
    sort();
    Index negative_count = 0, entry_count = 0;
    for (const KeyedRow& item : items_) negative_count += item.key < kZeroKey;
    for (Index rank = 0; const KeyedRow& item : items_) {
      if (entry_count == 0 || item.key != items_[entry_count - 1].key)
        rank = entry_count - negative_count + (item.key > kZeroKey);
      out[entry_count++] = {rank, item.row};
    }
    for (const Index row : missing_rows_) out[entry_count++] = {kMissingRank, row};
    items_.clear();
    missing_rows_.clear();
    return entry_count;
  }

 private:
  // LSD radix sort on only the bits that vary.
  void sort() {
    if (items_.size() < 100) {
      return std::sort(items_.begin(), items_.end(), [](const KeyedRow& a, const KeyedRow& b) {
        return std::pair(a.key, a.row) < std::pair(b.key, b.row);
      });
    }
    const int digit_bits = items_.size() < 4096 ? 8 : 12;
    const std::uint64_t mask = (1 << digit_bits) - 1;
    std::uint64_t varying_bits = 0;
    for (const KeyedRow& item : items_) varying_bits |= item.key ^ items_[0].key;
    scratch_.resize(items_.size());
    while (varying_bits != 0) {
      const int shift = std::countr_zero(varying_bits);
      varying_bits &= ~(mask << shift);
      std::vector<Index> bucket_offsets(mask + 1);
      for (const KeyedRow& item : items_) ++bucket_offsets[item.key >> shift & mask];
      std::exclusive_scan(bucket_offsets.begin(), bucket_offsets.end(), bucket_offsets.begin(), 0);
      for (const KeyedRow& item : items_)
        scratch_[bucket_offsets[item.key >> shift & mask]++] = item;
      items_.swap(scratch_);
    }
  }

  std::vector<KeyedRow> items_, scratch_;
  std::vector<Index> missing_rows_;
};

template <class T>
SortedColumns sort_dense(Context& context, MatrixView<const T> view, std::span<const Index> rows) {
  constexpr size_t kColumnsPerPass = 4;
  SortedColumns sorted{Array<RankedEntry>(rows.size() * view.columns),
                       std::vector<ColumnSegment>(view.columns)};
  PerWorker<std::array<ColumnSorter, kColumnsPerPass>> sorters(context);
  parallel_for(context, view.columns, kColumnsPerPass, [&](Chunk chunk) {
    auto& worker_sorters = sorters.get(chunk);
    for (size_t i = 0; i < rows.size(); ++i) {
      if (i + 16 < rows.size()) prefetch(view[rows[i + 16]] + chunk.begin);
      for (size_t j = chunk.begin; j < chunk.end; ++j)
        worker_sorters[j - chunk.begin].add(view[rows[i]][j], rows[i]);
    }
    for (size_t j = chunk.begin; j < chunk.end; ++j) {
      RankedEntry* const out = sorted.entries.data() + j * rows.size();
      sorted.segments[j] = {out, worker_sorters[j - chunk.begin].flush(out), Index(j)};
      context.checkpoint(chunk.worker);
    }
  });
  return sorted;
}

}  // namespace

void throw_infinity_error(size_t row) {
  throw std::invalid_argument("row " + std::to_string(row) + " of X contains infinity");
}

SortedColumns sort_columns(Context& context, const linalg::Input& input,
                           std::span<const Index> rows) {
  if (const auto* dense = std::get_if<linalg::DenseInput>(&input)) {
    return std::visit([&](auto view) { return sort_dense(context, view, rows); }, *dense);
  }
  const auto& sparse = std::get<linalg::SparseInput>(input);
  const auto columns =
      structures::transpose_rows<structures::CscMatrix<double>>(sparse, rows, sparse.columns);
  SortedColumns sorted{Array<RankedEntry>(columns.values.size()),
                       std::vector<ColumnSegment>(sparse.columns)};
  parallel_for(context, sparse.columns, compute_grain(8 * columns.values.size() / sparse.columns),
               [&](Chunk chunk) {
                 ColumnSorter sorter;
                 for (size_t j = chunk.begin; j < chunk.end; ++j) {
                   for (Offset offset = columns.offsets[j]; offset < columns.offsets[j + 1];
                        ++offset) {
                     sorter.add(columns.values[offset], rows[columns.indices[offset]]);
                   }
                   RankedEntry* const out = sorted.entries.data() + columns.offsets[j];
                   sorted.segments[j] = {out, sorter.flush(out), Index(j)};
                 }
               });
  return sorted;
}

double get_value(const linalg::Input& input, Index row, Index column) {
  if (const auto* dense = std::get_if<linalg::DenseInput>(&input)) {
    return std::visit([&](auto view) { return double(view[row][column]); }, *dense);
  }
  const auto& sparse = std::get<linalg::SparseInput>(input);
  const Index* const end = sparse.indices + sparse.offsets[row + 1];
  const Index* const position = std::lower_bound(sparse.indices + sparse.offsets[row], end, column);
  return position != end && *position == column ? sparse.values[position - sparse.indices] : 0;
}

}  // namespace nearfield::supervised
