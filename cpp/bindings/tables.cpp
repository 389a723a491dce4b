#include "bindings/convert.hpp"
#include "tables/cube.hpp"
#include "tables/ordered_bins.hpp"
#include "tables/sorted_bins.hpp"

namespace nearfield::bindings {
namespace {

using namespace py::literals;

void check_binning_input(const NumPy<double>& values, const NumPy<double>& weights,
                         size_t bin_count) {
  require(values.size() == weights.size(), "weights must have the same length as values");
  require(values.size() < 1 << 30, "values must have fewer than 2**30 elements");
  require(bin_count > 0 && bin_count <= size_t(values.size()),
          "bin_count must be between 1 and len(values)");
}

// Returns the cells' keys, row counts, non-missing counts, sums, minima and maxima.
template <class Measure>
py::tuple run_cube(const ExecutionContext& execution, const NumPy<Index>& codes,
                   const NumPy<Measure>& measure, const std::optional<NumPy<bool>>& is_missing,
                   const tables::CubeOptions& options) {
  const tables::Facts<Measure> facts{as_matrix(codes), measure.data(),
                                     is_missing ? is_missing->data() : nullptr};
  const size_t row_count = facts.codes.columns;
  require(
      size_t(measure.size()) == row_count &&
          (!is_missing || is_missing->size() == measure.size()) &&
          row_count < std::numeric_limits<Index>::max(),
      "measure and is_missing must have one element per column of codes, and fewer than 2**31 - 1");
  require_indices_below(as_span(codes), std::numeric_limits<Index>::max());
  auto cells = execution.run(
      [&](Context& context) { return tables::compute_cube(context, facts, options); });

  const size_t cell_count = cells.aggregates.size();
  const auto collect_column = [&](auto get_field) {
    Array<decltype(get_field(cells.aggregates[0]))> values(cell_count);
    std::transform(cells.aggregates.begin(), cells.aggregates.end(), values.begin(), get_field);
    return to_numpy(std::move(values));
  };
  const auto get_checked_sum = [](const auto& cell) {
    const auto sum = static_cast<Measure>(cell.sum);
    if (std::is_integral_v<Measure> && sum != cell.sum) {
      throw std::overflow_error(
          "a sum of measure does not fit in 64 bits; convert measure to float");
    }
    return sum;
  };
  return py::make_tuple(
      to_numpy(std::move(cells.keys)),
      collect_column([](const auto& cell) { return Offset{cell.row_count}; }),
      collect_column([](const auto& cell) { return cell.row_count - cell.missing_count; }),
      collect_column(get_checked_sum), collect_column([](const auto& cell) { return cell.min; }),
      collect_column([](const auto& cell) { return cell.max; }));
}

// Assigns codes to the distinct strings in order of first occurrence, and -1 to any other object.
// Returns the codes and the index of each first occurrence. No Python code runs during the call.
py::tuple factorize_strings(const py::array& objects) {
  require(objects.dtype().kind() == 'O' && objects.ndim() == 1 &&
              (objects.flags() & py::array::c_style) &&
              objects.size() < std::numeric_limits<Index>::max(),
          "objects must be a contiguous 1-D object array with fewer than 2**31 - 1 elements");
  const std::span items(static_cast<PyObject* const*>(objects.data()), objects.size());
  const auto get_bytes = [](PyObject* text) {
    return std::string_view(static_cast<const char*>(PyUnicode_DATA(text)),
                            PyUnicode_GET_LENGTH(text) * PyUnicode_KIND(text));
  };
  struct Slot {
    Py_hash_t hash;
    PyObject* text = nullptr;
    Index code;
  };
  std::vector<Slot> slots(16);
  const auto find_slot = [&](PyObject* text, Py_hash_t hash) -> Slot& {
    for (size_t probe = hash;; ++probe) {
      Slot& slot = slots[probe & (slots.size() - 1)];
      if (!slot.text || slot.text == text) return slot;
      if (slot.hash == hash && PyUnicode_KIND(slot.text) == PyUnicode_KIND(text) &&
          get_bytes(slot.text) == get_bytes(text)) {
        return slot;
      }
    }
  };
  Array<Index> codes(items.size(), -1);
  std::vector<Index> first_indices;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i + 8 < items.size()) __builtin_prefetch(items[i + 8]);
    if (!items[i] || !PyUnicode_Check(items[i])) continue;
    const Py_hash_t hash = PyUnicode_Type.tp_hash(items[i]);
    Slot& slot = find_slot(items[i], hash);
    if (!slot.text)
      slot = {hash, items[i], Index(first_indices.size())}, first_indices.push_back(Index(i));
    codes[i] = slot.code;
    if (2 * first_indices.size() <= slots.size()) continue;
    for (const Slot& old_slot : std::exchange(slots, std::vector<Slot>(2 * slots.size()))) {
      if (old_slot.text) find_slot(old_slot.text, old_slot.hash) = old_slot;
    }
  }
  return py::make_tuple(to_numpy(std::move(codes)), to_numpy(std::move(first_indices)));
}

}  // namespace

void bind_tables(py::module_& module) {
  module.def("factorize_strings", factorize_strings, "objects"_a);

  module.def(
      "compute_sorted_bins",
      [](const ExecutionContext& execution, const NumPy<double>& values,
         const NumPy<double>& weights, size_t bin_count) {
        check_binning_input(values, weights, bin_count);
        return to_numpy(execution.run([&](Context& context) {
          return tables::compute_sorted_bins(context, as_span(values), as_span(weights), bin_count);
        }));
      },
      "execution"_a, "values"_a, "weights"_a, "bin_count"_a);

  module.def(
      "compute_ordered_bins",
      [](const ExecutionContext& execution, const NumPy<double>& values,
         const NumPy<double>& weights, size_t bin_count, bool keep_table) {
        check_binning_input(values, weights, bin_count);
        auto result = execution.run([&](Context& context) {
          return tables::compute_ordered_bins(context, as_span(values), as_span(weights), bin_count,
                                              keep_table);
        });
        return py::make_tuple(to_numpy(std::move(result.cuts)), to_numpy(std::move(result.table)));
      },
      "execution"_a, "values"_a, "weights"_a, "bin_count"_a, "keep_table"_a);

  module.def(
      "compute_cube",
      [](const ExecutionContext& execution, const NumPy<Index>& codes, const py::array& measure,
         const std::optional<NumPy<bool>>& is_missing, size_t min_count, size_t max_cells) {
        const tables::CubeOptions options{min_count, max_cells};
        return measure.dtype().kind() == 'f'
                   ? run_cube<double>(execution, codes, measure, is_missing, options)
                   : run_cube<std::int64_t>(execution, codes, measure, is_missing, options);
      },
      "execution"_a, "codes"_a, "measure"_a, "is_missing"_a, "min_count"_a, "max_cells"_a);
}

}  // namespace nearfield::bindings
