#include "graphical/factor.hpp"

namespace nearfield::graphical {
namespace {

size_t count_cells(Cardinalities cardinalities, const Variables& scope) {
  size_t cell_count = 1;
  for (const Index variable : scope) cell_count *= cardinalities[variable];
  return cell_count;
}

size_t compute_stride(Cardinalities cardinalities, const Variables& scope, Index variable) {
  size_t stride = 1;
  for (size_t axis = scope.size(); axis-- > 0; stride *= cardinalities[scope[axis]]) {
    if (scope[axis] == variable) return stride;
  }
  return 0;
}

// Maps each cell of a table over `scope` to its cell in a table over `source_scope`. The index is
// the sum of an offset for the outer axes and one for the inner axes, so two short arrays suffice.
struct CellIndexMap {
  CellIndexMap(Cardinalities cardinalities, const Variables& scope, const Variables& source_scope) {
    const size_t cell_count = count_cells(cardinalities, scope);
    for (size_t axis = scope.size(); axis-- > 0;) {
      std::vector<size_t>& offsets =
          inner_offsets.size() * inner_offsets.size() < std::max<size_t>(cell_count, 4096)
              ? inner_offsets
              : outer_offsets;
      const size_t previous_size = offsets.size(),
                   stride = compute_stride(cardinalities, source_scope, scope[axis]);
      offsets.resize(previous_size * cardinalities[scope[axis]]);
      for (size_t i = previous_size; i < offsets.size(); ++i)
        offsets[i] = offsets[i - previous_size] + stride;
    }
  }

  template <class Visitor>
  void for_each_cell(const Visitor& visit) const {
    size_t cell = 0;
    for (const size_t base_offset : outer_offsets) {
      for (const size_t source_cell : inner_offsets) visit(cell++, base_offset + source_cell);
    }
  }

  std::vector<size_t> outer_offsets{0}, inner_offsets{0};
};

}  // namespace

Factor combine_factors(Context& context, Cardinalities cardinalities, const Factors& factors,
                       const Variables& output_variables, Reduction reduction) {
  Variables scope = output_variables;
  for (const Factor* factor : factors) {
    for (const Index variable : factor->scope) {
      if (std::ranges::find(scope, variable) == scope.end()) scope.push_back(variable);
    }
  }
  std::vector<double> joint(count_cells(cardinalities, scope));
  for (const Factor* factor : factors) {
    const double* const log_values = factor->log_values.data();
    CellIndexMap(cardinalities, scope, factor->scope)
        .for_each_cell(
            [&](size_t cell, size_t source_cell) { joint[cell] += log_values[source_cell]; });
    if (joint.size() > 4096) context.progress.poll();
  }
  if (scope.size() == output_variables.size()) return {output_variables, std::move(joint)};
  // The eliminated variables are the innermost axes, so each output reduces a contiguous block.
  Factor result{output_variables,
                std::vector<double>(count_cells(cardinalities, output_variables))};
  const MatrixView<const double> blocks{joint.data(), result.log_values.size(),
                                        joint.size() / result.log_values.size()};
  parallel_for(context, blocks.rows, compute_grain(blocks.columns), [&](Chunk chunk) {
    if (reduction == Reduction::sum)
      return log_sum_exp_rows(blocks.slice(chunk.begin, chunk.end),
                              &result.log_values[chunk.begin]);
    for (size_t cell = chunk.begin; cell < chunk.end; ++cell)
      result.log_values[cell] = *std::max_element(blocks[cell], blocks[cell + 1]);
  });
  return result;
}

Factor apply_evidence(Cardinalities cardinalities, const Factor& factor,
                      std::span<const Index> states) {
  Factor slice;
  size_t base_offset = 0;
  for (const Index variable : factor.scope) {
    base_offset = base_offset * cardinalities[variable] + std::max(states[variable], 0);
    if (states[variable] < 0) slice.scope.push_back(variable);
  }
  if (slice.scope.size() == factor.scope.size()) return factor;
  slice.log_values.resize(count_cells(cardinalities, slice.scope));
  CellIndexMap(cardinalities, slice.scope, factor.scope)
      .for_each_cell([&](size_t cell, size_t source_cell) {
        slice.log_values[cell] = factor.log_values[base_offset + source_cell];
      });
  return slice;
}

void compute_conditional(Cardinalities cardinalities, const Factors& factors, Index variable,
                         const Index* states, std::vector<double>& log_values) {
  log_values.assign(cardinalities[variable], 0.0);
  for (const Factor* factor : factors) {
    size_t base_offset = 0, stride = 0;
    for (const Index scope_variable : factor->scope) {
      base_offset = base_offset * cardinalities[scope_variable] +
                    (scope_variable == variable ? 0 : states[scope_variable]);
      stride = stride * cardinalities[scope_variable] + (scope_variable == variable);
    }
    for (size_t state = 0; state < log_values.size(); ++state)
      log_values[state] += factor->log_values[base_offset + state * stride];
  }
}

Index select_state(std::span<double> log_values, Random* random) {
  const auto best_state =
      Index(std::max_element(log_values.begin(), log_values.end()) - log_values.begin());
  const double max_value = log_values[best_state];
  if (!random) return best_state;
  if (max_value == kLogZero) return Index(random->next_below(log_values.size()));
  double cumulative_weight = 0;
  for (double& value : log_values)
    value = cumulative_weight += value == max_value ? 1 : std::exp(value - max_value);
  const double threshold = double(random->next_bits() >> 11) * 0x1p-53 * cumulative_weight;
  return Index(std::upper_bound(log_values.begin(), log_values.end() - 1, threshold) -
               log_values.begin());
}

}  // namespace nearfield::graphical
