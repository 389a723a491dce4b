#include "bindings/convert.hpp"

namespace nearfield::bindings {

void bind_linear(py::module_& module);
void bind_kernels(py::module_& module);
void bind_decision_trees(py::module_& module);

void bind_supervised(py::module_& module) {
  bind_linear(module);
  bind_kernels(module);
  bind_decision_trees(module);
}

}  // namespace nearfield::bindings
