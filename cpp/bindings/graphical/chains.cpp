// Hidden Markov models and conditional random fields.
#include "bindings/text/texts.hpp"
#include "graphical/crf.hpp"
#include "graphical/sequences.hpp"
#include "text/vocabulary.hpp"

namespace nearfield::bindings {
namespace {

using namespace py::literals;
using namespace graphical;

// (start scores, transition scores)
using ChainArrays = std::tuple<NumPy<double>, NumPy<double>>;
// (sequence offsets, emission scores, each step's row of scores or None for one row per step)
using SequenceArrays = std::tuple<NumPy<Offset>, NumPy<double>, std::optional<NumPy<Index>>>;

Chain as_chain(const ChainArrays& arrays) {
  const MatrixView<const double> transitions = as_matrix(std::get<1>(arrays));
  require(transitions.rows == transitions.columns,
          "the transition scores of chain must be a square matrix");
  return {require_size(std::get<0>(arrays), transitions.rows), transitions};
}

std::span<const Offset> validate_offsets(const NumPy<Offset>& array, size_t item_count) {
  const std::span<const Offset> offsets = as_span(array);
  require(offsets.size() > 1 && offsets[0] == 0 && std::ranges::is_sorted(offsets) &&
              size_t(offsets.back()) == item_count,
          "offsets must be sorted, start at 0 and end at the item count");
  return offsets;
}

Sequences as_sequences(const SequenceArrays& arrays, const Chain& chain) {
  const auto& [offsets, scores, symbols] = arrays;
  const MatrixView<const double> emission_scores = as_matrix(scores);
  require(emission_scores.columns == chain.state_count,
          "the emission scores of sequences must have one column per state");
  if (symbols) require_indices_below(as_span(*symbols), emission_scores.rows);
  return {validate_offsets(offsets, symbols ? symbols->size() : emission_scores.rows),
          emission_scores, symbols ? symbols->data() : nullptr};
}

// Converts token features to sparse rows, as CRFsuite does: {"word": "a"} and ["word:a"] are the
// attribute "word:a" with the value 1, and {"length": 3} is "length" with the value 3.
class AttributeReader {
 public:
  AttributeReader(text::Vocabulary& vocabulary, bool add_unknown)
      : vocabulary_(vocabulary), add_unknown_(add_unknown) {}

  py::tuple read(const py::object& sequences) && {
    for (const py::handle sequence : sequences) {
      if (PyUnicode_Check(sequence.ptr()) || PyDict_Check(sequence.ptr())) {
        throw py::type_error(format_location(false) +
                             " must be a list of tokens; for one sequence, pass [sequence]");
      }
      for (const py::handle token : sequence) {
        name_.clear();
        read_features(token, 0);
        token_offsets_.push_back(Offset(indices_.size()));
      }
      sequence_offsets_.push_back(Offset(token_offsets_.size() - 1));
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    }
    return py::make_tuple(to_numpy(std::move(token_offsets_)), to_numpy(std::move(indices_)),
                          to_numpy(std::move(values_)), to_numpy(std::move(sequence_offsets_)));
  }

 private:
  static constexpr size_t kMaxDepth = 16;

  std::string format_location(bool with_token = true) const {
    const std::string token =
        "token " + std::to_string(token_offsets_.size() - 1 - sequence_offsets_.back()) + " of ";
    return (with_token ? token : "") + "sequence " + std::to_string(sequence_offsets_.size() - 1);
  }

  void append_attribute(std::string_view name, double value) {
    const Index column = add_unknown_ ? vocabulary_.add(name) : vocabulary_.find(name);
    if (column == text::kNone) return;
    indices_.push_back(column);
    values_.push_back(value);
  }

  // On entry, name_ holds the keys of the enclosing dicts, each followed by a colon.
  void read_features(py::handle item, size_t depth) {
    PyObject* const object = item.ptr();
    const size_t prefix_length = name_.size();
    if (depth > kMaxDepth) {
      throw py::value_error(format_location() + " is nested too deeply; the maximum depth is " +
                            std::to_string(kMaxDepth));
    }
    if (PyUnicode_Check(object)) {
      prefix_length == 0 ? append_attribute(Utf8(item), 1)
                         : append_attribute(name_.append(std::string_view(Utf8(item))), 1);
    } else if (PyDict_Check(object)) {
      for (const auto [key, value] : py::reinterpret_borrow<py::dict>(item)) {
        if (!PyUnicode_Check(key.ptr()))
          throw py::type_error(format_location() + " has a key of type " +
                               Py_TYPE(key.ptr())->tp_name + "; keys must be strings");
        name_.resize(prefix_length);
        name_.append(std::string_view(Utf8(key))).push_back(':');
        read_features(py::reinterpret_borrow<py::object>(value), depth + 1);
      }
    } else if (PyList_Check(object) || PyTuple_Check(object) || PyAnySet_Check(object)) {
      for (const py::handle feature : item) {
        if (!PyUnicode_Check(feature.ptr()))
          throw py::type_error(format_location() + " lists a feature of type " +
                               Py_TYPE(feature.ptr())->tp_name +
                               "; listed features must be strings");
        read_features(feature, depth + 1);
      }
    } else if (object != Py_None || prefix_length == 0) {
      double value = prefix_length == 0 ? NAN : PyFloat_AsDouble(object);
      if (PyErr_Occurred()) PyErr_Clear(), value = NAN;
      if (prefix_length == 0 || !PyNumber_Check(object)) {
        throw py::type_error(format_location() + " has a feature of type " +
                             Py_TYPE(object)->tp_name +
                             "; features must be strings, or dicts of strings and numbers");
      }
      if (!(std::abs(value) < 1e100))
        throw py::value_error(format_location() + " has a value for '" +
                              name_.substr(0, prefix_length - 1) +
                              "' that is NaN or at least 1e100 in magnitude");
      append_attribute({name_.data(), prefix_length - 1}, value);
    }
    name_.resize(prefix_length);
  }

  text::Vocabulary& vocabulary_;
  bool add_unknown_;
  std::string name_;
  std::vector<Offset> token_offsets_{0}, sequence_offsets_{0};
  std::vector<Index> indices_;
  std::vector<double> values_;
};

py::tuple fit_crf(const ExecutionContext& execution, const py::object& data,
                  const NumPy<Index>& labels, const NumPy<Offset>& sequence_offsets,
                  size_t label_count, const NumPy<Offset>& weight_offsets,
                  const NumPy<Index>& weight_labels, const NumPy<double>& weight_scales, double l1,
                  double l2, size_t max_iterations, double tolerance) {
  const InputMatrix tokens(data);
  require_indices_below({require_size(labels, tokens.row_count), tokens.row_count}, label_count);
  require_indices_below(as_span(weight_labels), label_count);
  require_size(weight_offsets, tokens.columns + 1);
  require_size(weight_scales, weight_labels.size() + label_count * label_count);
  const CrfProblem problem{tokens.sparse(),
                           labels.data(),
                           validate_offsets(sequence_offsets, tokens.row_count),
                           label_count,
                           validate_offsets(weight_offsets, weight_labels.size()),
                           weight_labels.data(),
                           as_span(weight_scales),
                           l1,
                           l2};
  Array<double> weights(weight_scales.size());
  const optimize::Minimum minimum = execution.run([&](Context& context) {
    return train_crf(context, problem, {max_iterations, tolerance}, weights);
  });
  return py::make_tuple(to_numpy(std::move(weights)), minimum.value, minimum.iterations,
                        minimum.converged);
}

}  // namespace

void bind_chains(py::module_& module) {
  module.def(
      "compute_chain_expectations",
      [](const ExecutionContext& execution, const ChainArrays& chain_arrays,
         const SequenceArrays& sequence_arrays, bool sum_by_symbol) {
        const Chain chain = as_chain(chain_arrays);
        const Sequences sequences = as_sequences(sequence_arrays, chain);
        require(!sum_by_symbol || sequences.symbols,
                "sum_by_symbol requires sequences with symbols");
        Expectations expectations = execution.run([&](Context& context) {
          return compute_expectations(context, chain, sequences, sum_by_symbol);
        });
        return py::make_tuple(to_numpy(std::move(expectations.log_partitions)),
                              to_numpy(std::move(expectations.start_counts)),
                              to_numpy(std::move(expectations.transition_counts)),
                              to_numpy(std::move(expectations.posteriors)));
      },
      "execution"_a, "chain"_a, "sequences"_a, "sum_by_symbol"_a);

  module.def(
      "find_best_paths",
      [](const ExecutionContext& execution, const ChainArrays& chain_arrays,
         const SequenceArrays& sequence_arrays) {
        const Chain chain = as_chain(chain_arrays);
        const Sequences sequences = as_sequences(sequence_arrays, chain);
        Paths paths = execution.run(
            [&](Context& context) { return find_best_paths(context, chain, sequences); });
        return py::make_tuple(to_numpy(std::move(paths.scores)), to_numpy(std::move(paths.states)));
      },
      "execution"_a, "chain"_a, "sequences"_a);

  module.def(
      "sample_path",
      [](const ExecutionContext& execution, const ChainArrays& chain_arrays, size_t step_count,
         std::uint64_t seed) {
        const Chain chain = as_chain(chain_arrays);
        return to_numpy(execution.run(
            [&](Context& context) { return sample_path(context, chain, step_count, seed); }));
      },
      "execution"_a, "chain"_a, "step_count"_a, "seed"_a);

  module.def(
      "read_attributes",
      [](const py::object& sequences, text::Vocabulary& vocabulary, bool add_unknown) {
        return AttributeReader(vocabulary, add_unknown).read(sequences);
      },
      "sequences"_a, "vocabulary"_a, "add_unknown"_a);

  module.def("fit_crf", &fit_crf, "execution"_a, "tokens"_a, "labels"_a, "sequence_offsets"_a,
             "label_count"_a, "weight_offsets"_a, "weight_labels"_a, "weight_scales"_a, "l1"_a,
             "l2"_a, "max_iterations"_a, "tolerance"_a);
}

}  // namespace nearfield::bindings
