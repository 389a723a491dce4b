#include "bindings/structures/container.hpp"
#include "structures/huffman_coder.hpp"
#include "structures/josephus.hpp"

namespace nearfield::bindings {
namespace {

using namespace structures;
using namespace py::literals;

void bind_huffman(py::module_& module) {
  py::class_<HuffmanCoder>(module, "HuffmanCoder")
      .def(py::init([](const NumPy<double>& weights) {
             require(weights.size() > 0 && weights.size() < 1 << 30,
                     "weights must have from 1 to 2^30 - 1 items");
             const py::gil_scoped_release gil_release;
             return HuffmanCoder(HuffmanTree(as_span(weights)));
           }),
           "weights"_a)
      .def("get_code_lengths",
           [](const HuffmanCoder& self) {
             Array<Index> lengths = make_identity_permutation(self.tree().symbol_count());
             for (Index& symbol : lengths) symbol = self.tree().depth(symbol);
             return to_numpy(std::move(lengths));
           })
      .def("get_children",
           [](const HuffmanCoder& self) {
             const HuffmanTree& tree = self.tree();
             Matrix<Index> children(tree.root() + 1 - tree.symbol_count(), 2);
             for (size_t internal_index = 0; internal_index < children.rows; ++internal_index) {
               for (const bool bit : {false, true})
                 children[internal_index][bit] =
                     tree.child(Index(tree.symbol_count() + internal_index), bit);
             }
             return to_numpy(std::move(children));
           })
      .def(
          "get_path",
          [](const HuffmanCoder& self, Index symbol) {
            require(self.tree().is_leaf(symbol), "symbol must be from 0 to the symbol count - 1");
            std::pair<std::vector<size_t>, std::string> path;
            for (const HuffmanTree::Step step : self.tree().get_path(symbol)) {
              path.first.push_back(step.node - self.tree().symbol_count());
              path.second.push_back(step.bit ? '1' : '0');
            }
            return path;
          },
          "symbol"_a)
      .def(
          "encode",
          [](const HuffmanCoder& self, const ExecutionContext& execution,
             const NumPy<Index>& symbols) {
            require_indices_below(as_span(symbols), self.tree().symbol_count());
            return to_numpy(execution.run(
                [&](Context& context) { return self.encode(context, as_span(symbols)); }));
          },
          "execution"_a, "symbols"_a)
      .def(
          "decode",
          [](const HuffmanCoder& self, const ExecutionContext& execution,
             const NumPy<std::uint8_t>& message) {
            return to_numpy(execution.run(
                [&](Context& context) { return self.decode(context, as_span(message)); }));
          },
          "execution"_a, "message"_a);
}

}  // namespace

void bind_structures(py::module_& module) {
  NativeType<Iterator>()
      .slot(Py_tp_iter, PyObject_SelfIter)
      .slot(
          Py_tp_iternext,
          +[](PyObject* self) {
            return translate_exceptions<PyObject*>(
                nullptr, [&] { return NativeType<Iterator>::unwrap(self).next().release().ptr(); });
          })
      .method<&Iterator::remaining_count>("__length_hint__")
      .add_to(module, "nearfield._core.ContainerIterator");
  bind_sequences(module);
  bind_binary_tree(module);
  bind_heap(module);
  bind_search_tree(module);
  bind_huffman(module);

  module.def(
      "find_josephus_survivor",
      [](const ExecutionContext& execution, std::uint64_t n, std::uint64_t m) {
        require(n > 0 && m > 0, "n and m must be positive");
        return execution.run(
            [&](Context& context) { return find_josephus_survivor(context, n, m); });
      },
      "execution"_a, "n"_a, "m"_a);

  module.def(
      "compute_josephus_order",
      [](const ExecutionContext& execution, Index n, std::uint64_t m, bool simulate) {
        require(n >= 0 && m > 0, "n must be non-negative and m must be positive");
        const auto compute_order = simulate ? simulate_josephus_order : select_josephus_order;
        return to_numpy(
            execution.run([&](Context& context) { return compute_order(context, n, m); }));
      },
      "execution"_a, "n"_a, "m"_a, "simulate"_a);
}

}  // namespace nearfield::bindings
