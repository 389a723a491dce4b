// Decision trees. Python stores one array per field of Node.
#include "bindings/convert.hpp"
#include "supervised/tree.hpp"

namespace nearfield::bindings {
namespace {

using namespace py::literals;
using namespace supervised;

constexpr std::tuple kFields{&Node::left,      &Node::right,  &Node::column,   &Node::row_count,
                             &Node::threshold, &Node::weight, &Node::impurity, &Node::missing_left};
using NodeArrays = std::tuple<NumPy<Index>, NumPy<Index>, NumPy<Index>, NumPy<Index>, NumPy<double>,
                              NumPy<double>, NumPy<double>, NumPy<bool>>;

template <class Visit>
void for_each_field(auto& arrays, const Visit& visit) {
  [&]<size_t... index>(std::index_sequence<index...>) {
    (visit(std::get<index>(arrays), std::get<index>(kFields)), ...);
  }(std::make_index_sequence<std::tuple_size_v<NodeArrays>>());
}

std::vector<Node> convert_nodes(const NodeArrays& arrays, size_t column_count) {
  std::vector<Node> nodes(std::get<0>(arrays).size());
  for_each_field(arrays, [&](const auto& array, auto field) {
    const auto* value = require_size(array, nodes.size());
    for (Node& node : nodes) node.*field = *value++;
  });
  bool is_valid = !nodes.empty();
  for (Index index = 0; const Node& node : nodes) {
    const auto is_child = [&](Index child) {
      return child > index && size_t(child) < nodes.size();
    };
    is_valid &= node.left < 0 ? node.right < 0 && node.column < 0
                              : is_child(node.left) && is_child(node.right) &&
                                    size_t(node.column) < column_count;
    ++index;
  }
  require(is_valid, "nodes is corrupt: it is empty, or a child or column index is out of range");
  return nodes;
}

py::tuple fit_tree(const ExecutionContext& execution, const py::object& data, Criterion criterion,
                   const NumPy<double>& target_values, const NumPy<double>& weights,
                   size_t class_count, size_t max_depth, size_t min_split_rows,
                   size_t min_leaf_rows, double min_leaf_weight, double min_gain, size_t max_leaves,
                   size_t max_columns, std::uint64_t seed, double alpha) {
  const InputMatrix rows(data);
  const TreeTargets targets{criterion, require_size(target_values, rows.row_count),
                            require_size(weights, rows.row_count), class_count};
  const auto is_class = [&](double value) { return value >= 0 && value < double(class_count); };
  require(criterion == Criterion::squared_error
              ? class_count == 1
              : std::ranges::all_of(as_span(target_values), is_class),
          "class_count must be 1 for squared_error, and otherwise target_values must be in [0, "
          "class_count)");
  require(std::ranges::max(as_span(weights)) > 0, "weights must contain a positive value");
  require(min_leaf_rows > 0, "min_leaf_rows must be positive; got 0");
  Tree tree = execution.run([&](Context& context) {
    return prune_tree(build_tree(context, rows.input, targets,
                                 {max_depth, min_split_rows, min_leaf_rows, min_leaf_weight,
                                  min_gain, max_leaves, max_columns, seed}),
                      alpha);
  });
  NodeArrays arrays;
  for_each_field(arrays, [&]<class T>(NumPy<T>& array, T Node::* field) {
    array = NumPy<T>(py::ssize_t(tree.nodes.size()));
    std::ranges::transform(tree.nodes, array.mutable_data(), field);
  });
  return py::make_tuple(arrays,
                        to_numpy(std::move(tree.values), {tree.nodes.size(), 1, class_count}));
}

}  // namespace

void bind_decision_trees(py::module_& module) {
  py::native_enum<Criterion>(module, "Criterion", "enum.Enum")
      .value("gini", Criterion::gini)
      .value("entropy", Criterion::entropy)
      .value("squared_error", Criterion::squared_error)
      .finalize();

  module.def("build_tree", &fit_tree, "execution"_a, "rows"_a, "criterion"_a, "target_values"_a,
             "weights"_a, "class_count"_a, "max_depth"_a, "min_split_rows"_a, "min_leaf_rows"_a,
             "min_leaf_weight"_a, "min_gain"_a, "max_leaves"_a, "max_columns"_a, "seed"_a,
             "alpha"_a);

  module.def(
      "find_leaves",
      [](const ExecutionContext& execution, const NodeArrays& arrays, const py::object& data) {
        const InputMatrix rows(data);
        const std::vector<Node> nodes = convert_nodes(arrays, rows.columns);
        return to_numpy(execution.run(
            [&](Context& context) { return find_leaves(context, nodes, rows.input); }));
      },
      "execution"_a, "nodes"_a, "rows"_a);

  module.def(
      "compute_pruning_path",
      [](const NodeArrays& arrays) {
        const std::vector<PruningStep> steps =
            compute_pruning_path(convert_nodes(arrays, std::numeric_limits<Index>::max())).steps;
        Matrix<double> path(2, steps.size());
        std::ranges::transform(steps, path[0], &PruningStep::alpha);
        std::ranges::transform(steps, path[1], &PruningStep::added_impurity);
        return to_numpy(std::move(path));
      },
      "nodes"_a);
}

}  // namespace nearfield::bindings
