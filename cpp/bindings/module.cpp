#include "bindings/convert.hpp"

namespace nearfield::bindings {

void bind_base(py::module_& module);
void bind_structures(py::module_& module);
void bind_linalg(py::module_& module);
void bind_decomposition(py::module_& module);
void bind_neighbors(py::module_& module);
void bind_manifold(py::module_& module);
void bind_cluster(py::module_& module);
void bind_supervised(py::module_& module);
void bind_reinforcement(py::module_& module);
void bind_graphical(py::module_& module);
void bind_text(py::module_& module);
void bind_semi_supervised(py::module_& module);
void bind_tables(py::module_& module);

}  // namespace nearfield::bindings

PYBIND11_MODULE(_core, module) {
  using namespace nearfield::bindings;
  module.doc() = "The compiled core of nearfield. Private: its functions change without notice.";
  bind_base(module);
  bind_structures(module);
  bind_linalg(module);
  bind_decomposition(module);
  bind_neighbors(module);
  bind_manifold(module);
  bind_cluster(module);
  bind_supervised(module);
  bind_reinforcement(module);
  bind_graphical(module);
  bind_text(module);
  bind_semi_supervised(module);
  bind_tables(module);
}
