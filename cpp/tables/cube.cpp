#include "tables/cube.hpp"

#include <stdexcept>
#include <string>

namespace nearfield::tables {
namespace {

template <class Measure>
void add_row(Aggregate<Measure>& aggregate, const Facts<Measure>& facts, Index row) {
  if (facts.preaggregated) {
    const Aggregate<Measure>& other = facts.preaggregated[row];
    aggregate = {aggregate.sum + other.sum, std::min(aggregate.min, other.min),
                 std::max(aggregate.max, other.max), aggregate.row_count + other.row_count,
                 aggregate.missing_count + other.missing_count};
    return;
  }
  ++aggregate.row_count;
  if (facts.is_missing && facts.is_missing[row]) {
    ++aggregate.missing_count;
    return;
  }
  const Measure value = facts.measure[row];
  aggregate.sum += value;
  aggregate.min = std::min(aggregate.min, value);
  aggregate.max = std::max(aggregate.max, value);
}

// Rows grouped by one dimension: the partitions with at least min_count rows, by ascending code.
template <class Measure>
struct Partitioning {
  struct Partition {
    Aggregate<Measure> aggregate;
    Index code;
    Index size, end;  // the range in `rows`
  };

  std::span<const Index> get_rows(const Partition& partition) const {
    return {rows.data() + partition.end - partition.size, rows.data() + partition.end};
  }

  std::vector<Partition> partitions;
  Array<Index> rows;  // by partition, ascending within each; unused for the last dimension
};

// The recursion of BUC, with the scratch buffers of one thread.
template <class Measure>
class CubeBuilder {
 public:
  CubeBuilder(const Facts<Measure>& facts, const CubeOptions& options, size_t code_count)
      : facts_(facts),
        options_(options),
        slots_(code_count, -1),
        partitionings_(facts.codes.rows) {}

  // A counting sort in time proportional to rows.size(), independent of the number of codes.
  void partition_rows(std::span<const Index> rows, size_t dimension,
                      Partitioning<Measure>& partitioning) {
    const Facts<Measure> facts = facts_;
    const Index* const codes = facts.codes[dimension];
    Index* const slots = slots_.data();
    auto& partitions = partitioning.partitions;
    partitions.clear();
    for (const Index row : rows) {
      Index& slot = slots[codes[row]];
      if (slot < 0) [[unlikely]] {
        slot = static_cast<Index>(partitions.size());
        partitions.push_back({{}, codes[row], 0, 0});
      }
      add_row(partitions[slot].aggregate, facts, row);
      ++partitions[slot].size;
    }

    // From here on, a slot is its partition's write offset in the sorted rows.
    const bool needs_sorted_rows = dimension + 1 < facts.codes.rows;
    Index end = 0;
    for (auto& partition : partitions) {
      slots[partition.code] = end;
      partition.end = end += partition.size;
    }
    const auto is_below_min_count = [&](const auto& partition) {
      return size_t(partition.aggregate.row_count) < options_.min_count;
    };
    if (needs_sorted_rows &&
        !std::all_of(partitions.begin(), partitions.end(), is_below_min_count)) {
      if (partitioning.rows.size() < rows.size()) partitioning.rows = Array<Index>(rows.size());
      Index* const sorted_rows = partitioning.rows.data();
      for (const Index row : rows) sorted_rows[slots[codes[row]]++] = row;
    }
    for (const auto& partition : partitions) slots[partition.code] = -1;
    std::erase_if(partitions, is_below_min_count);
    std::sort(partitions.begin(), partitions.end(),
              [](const auto& a, const auto& b) { return a.code < b.code; });
  }

  // Emits every descendant cell of `key` whose next bound dimension is `dimension`.
  template <class Emit>
  void expand_cell(std::span<const Index> rows, size_t dimension, std::vector<Index>& key,
                   const Emit& emit) {
    Partitioning<Measure>& partitioning = partitionings_[dimension];
    partition_rows(rows, dimension, partitioning);
    for (const auto& partition : partitioning.partitions) {
      key[dimension] = partition.code;
      emit(partition.aggregate);
      for (size_t next_dimension = dimension + 1; next_dimension < key.size(); ++next_dimension) {
        expand_cell(partitioning.get_rows(partition), next_dimension, key, emit);
      }
    }
    key[dimension] = kAll;
  }

 private:
  const Facts<Measure>& facts_;
  const CubeOptions& options_;
  Array<Index> slots_;  // indexed by code; -1 between calls of partition_rows
  std::vector<Partitioning<Measure>> partitionings_;
};

template <class Measure>
Cells<Measure> compute_bottom_up(Context& context, const Facts<Measure>& facts, size_t code_count,
                                 const CubeOptions& options) {
  const size_t dimension_count = facts.codes.rows;
  const Array<Index> all_rows = make_identity_permutation(facts.codes.columns);
  Cells<Measure> cells{std::vector<Index>(dimension_count, kAll),
                       std::vector<Aggregate<Measure>>(1)};
  for (const Index row : all_rows) add_row(cells.aggregates[0], facts, row);

  PerWorker<CubeBuilder<Measure>> builders(context);
  std::atomic<size_t> cell_count = 1;
  Partitioning<Measure> top_level;
  for (size_t first_dimension = 0; first_dimension < dimension_count; ++first_dimension) {
    builders.get({}, facts, options, code_count)
        .partition_rows(all_rows, first_dimension, top_level);
    // A task emits either a partition's cell, or its descendants with one second bound dimension.
    const size_t tasks_per_partition = dimension_count - first_dimension,
                 task_count = top_level.partitions.size() * tasks_per_partition,
                 grain = 1 + task_count / 4096;
    std::vector<Cells<Measure>> cells_by_chunk(ceil_div(task_count, grain));
    parallel_for(context, task_count, grain, [&](Chunk chunk) {
      CubeBuilder<Measure>& builder = builders.get(chunk, facts, options, code_count);
      Cells<Measure>& chunk_cells = cells_by_chunk[chunk.index];
      std::vector<Index> key(dimension_count, kAll);
      size_t work_since_checkpoint = 0;
      const auto emit = [&](const Aggregate<Measure>& aggregate) {
        chunk_cells.keys.insert(chunk_cells.keys.end(), key.begin(), key.end());
        chunk_cells.aggregates.push_back(aggregate);
        if ((work_since_checkpoint += aggregate.row_count + 64) > (1 << 20)) {
          work_since_checkpoint = 0;
          context.checkpoint(chunk.worker);
        }
        if (cell_count.fetch_add(1, std::memory_order_relaxed) < options.max_cells) return;
        throw std::invalid_argument(
            "the cube has more than max_cells=" + std::to_string(options.max_cells) +
            " cells; increase min_count or max_cells, or use fewer dimensions");
      };
      for (size_t task = chunk.begin; task < chunk.end; ++task) {
        const auto& partition = top_level.partitions[task / tasks_per_partition];
        key[first_dimension] = partition.code;
        if (task % tasks_per_partition == 0) {
          emit(partition.aggregate);
        } else {
          builder.expand_cell(top_level.get_rows(partition),
                              first_dimension + task % tasks_per_partition, key, emit);
        }
      }
    });
    for (Cells<Measure>& chunk_cells : cells_by_chunk) {
      cells.keys.insert(cells.keys.end(), chunk_cells.keys.begin(), chunk_cells.keys.end());
      cells.aggregates.insert(cells.aggregates.end(), chunk_cells.aggregates.begin(),
                              chunk_cells.aggregates.end());
      chunk_cells = {};
    }
  }
  return cells;
}

// Returns the aggregate of each possible key: a mixed-radix number whose digits are the codes.
template <class Measure>
std::vector<Aggregate<Measure>> aggregate_by_key(const Facts<Measure>& facts,
                                                 std::span<const Index> radices, size_t key_count) {
  std::vector<Aggregate<Measure>> aggregates(key_count);
  for (size_t row = 0; row < facts.codes.columns; ++row) {
    Index key = 0;
    for (size_t dimension = 0; dimension < radices.size(); ++dimension)
      key = key * radices[dimension] + facts.codes[dimension][row];
    add_row(aggregates[key], facts, Index(row));
  }
  return aggregates;
}

}  // namespace

template <class Measure>
Cells<Measure> compute_cube(Context& context, const Facts<Measure>& facts,
                            const CubeOptions& options) {
  const size_t row_count = facts.codes.columns;
  if (row_count < options.min_count) return {};
  std::vector<Index> radices;
  size_t key_count = 1;
  for (size_t dimension = 0; dimension < facts.codes.rows; ++dimension) {
    radices.push_back(1 + std::ranges::max(std::span(facts.codes[dimension], row_count)));
    key_count = std::min(key_count * radices.back(), row_count);
  }
  const size_t code_count = std::ranges::max(radices);
  if (key_count > row_count / 4) return compute_bottom_up(context, facts, code_count, options);

  std::vector<Aggregate<Measure>> preaggregated = aggregate_by_key(facts, radices, key_count);
  std::vector<Index> occupied_keys;
  for (size_t key = 0; key < key_count; ++key) {
    if (preaggregated[key].row_count > 0) {
      preaggregated[occupied_keys.size()] = preaggregated[key];
      occupied_keys.push_back(Index(key));
    }
  }
  Matrix<Index> digits(radices.size(), occupied_keys.size());
  for (size_t dimension = radices.size(); dimension-- > 0;) {
    for (size_t i = 0; i < occupied_keys.size(); ++i) {
      digits[dimension][i] = occupied_keys[i] % radices[dimension];
      occupied_keys[i] /= radices[dimension];
    }
  }
  return compute_bottom_up<Measure>(context, {digits, nullptr, nullptr, preaggregated.data()},
                                    code_count, options);
}

template Cells<double> compute_cube(Context&, const Facts<double>&, const CubeOptions&);
template Cells<std::int64_t> compute_cube(Context&, const Facts<std::int64_t>&, const CubeOptions&);

}  // namespace nearfield::tables
