#include <system_error>

#include "base/dispatch.hpp"
#include "bindings/convert.hpp"

namespace nearfield::bindings {

void bind_base(py::module_& module) {
  using namespace py::literals;
  py::class_<ExecutionContext>(module, "ExecutionContext")
      .def(py::init<size_t, py::object>(), "thread_count"_a, "on_progress"_a = py::none());
  py::register_local_exception_translator([](std::exception_ptr exception) {
    try {
      std::rethrow_exception(exception);
    } catch (const std::system_error& error) {
      py::set_error(PyExc_OSError, error.what());
    }
  });
  module.attr("__version__") = NEARFIELD_VERSION;
  module.def(
      "simd_level", [] { return kSimdNames[static_cast<size_t>(simd_level())]; },
      "Return the instruction set that the kernels use.\n\n"
      "Returns\n-------\nstr\n    'baseline', 'avx2' or 'avx512'.");
}

}  // namespace nearfield::bindings
