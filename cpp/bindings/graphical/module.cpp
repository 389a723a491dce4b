#include "bindings/convert.hpp"

namespace nearfield::bindings {

void bind_chains(py::module_& module);
void bind_factors(py::module_& module);

void bind_graphical(py::module_& module) {
  bind_chains(module);
  bind_factors(module);
}

}  // namespace nearfield::bindings
