#include "bindings/convert.hpp"

namespace nearfield::bindings {

void bind_words(py::module_& module);
void bind_text_models(py::module_& module);
void bind_topics(py::module_& module);
void bind_encoder(py::module_& module);

void bind_text(py::module_& module) {
  bind_words(module);
  bind_text_models(module);
  bind_topics(module);
  bind_encoder(module);
}

}  // namespace nearfield::bindings
