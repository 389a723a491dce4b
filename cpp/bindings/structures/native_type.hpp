// Defines Python types from C++ classes directly through the C API.
//
// A pybind11 call costs several times as much as a list append. These types use the interpreter's
// fast calling conventions, so their methods take only positional arguments. They support garbage
// collection: each class must define traverse(visit) and clear().
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "bindings/convert.hpp"

namespace nearfield::bindings {

// Sets the Python error indicator from the C++ exception that is being handled.
void set_python_error() noexcept;

template <class Result, class Call>
Result translate_exceptions(Result error_result, const Call& call) noexcept {
  try {
    return call();
  } catch (...) {
    set_python_error();
    return error_result;
  }
}

inline py::object steal_or_throw(PyObject* result) {
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

inline bool compare(py::handle a, py::handle b, int operation) {
  const int result = PyObject_RichCompareBool(a.ptr(), b.ptr(), operation);
  if (result < 0) throw py::error_already_set();
  return result != 0;
}

// Reports an object's references to the garbage collector.
struct Visitor {
  visitproc visit;
  void* context;
  int result = 0;

  void operator()(py::handle object) {
    if (object && result == 0) result = visit(object.ptr(), context);
  }
};

namespace native {

// An integer outside the Py_ssize_t range is clamped, so it raises IndexError as an index and
// selects an end in insert().
template <class Argument>
Argument from_python(PyObject* object) {
  if constexpr (std::is_same_v<Argument, std::optional<Py_ssize_t>>) {
    return object ? Argument(from_python<Py_ssize_t>(object)) : std::nullopt;
  } else if constexpr (std::is_same_v<Argument, Py_ssize_t>) {
    const Py_ssize_t number = PyNumber_AsSsize_t(object, nullptr);
    if (number == -1 && PyErr_Occurred()) throw py::error_already_set();
    return number;
  } else if constexpr (std::is_same_v<Argument, bool>) {
    return object == Py_True;
  } else {
    return py::reinterpret_borrow<py::object>(object);
  }
}

template <class Call>
PyObject* call_and_convert(const Call& call) {
  if constexpr (std::is_void_v<decltype(call())>) {
    call();
    Py_RETURN_NONE;
  } else if constexpr (std::is_base_of_v<py::object, decltype(call())>) {
    return call().release().ptr();
  } else {
    return py::cast(call()).release().ptr();
  }
}

}  // namespace native

template <class T>
class NativeType {
 public:
  static T& unwrap(py::handle object) { return reinterpret_cast<Instance*>(object.ptr())->value; }
  static bool is_instance(py::handle object) { return PyObject_TypeCheck(object.ptr(), type_); }
  static py::object create() { return steal_or_throw(new_instance(type_, nullptr, nullptr)); }

  static py::object get_owner(T& value) {
    char* const instance = reinterpret_cast<char*>(&value) - sizeof(PyObject);
    return py::reinterpret_borrow<py::object>(reinterpret_cast<PyObject*>(instance));
  }

  // `doc` may begin with a signature, as "name($self, item, /)\n--\n\n".
  template <auto function>
  NativeType& method(const char* name, const char* doc = nullptr) {
    constexpr std::pair kArgumentCounts = count_arguments(function);
    if constexpr (kArgumentCounts.first == kArgumentCounts.second && kArgumentCounts.second < 2) {
      const auto entry_point = [](PyObject* self, PyObject* argument) {
        return call_method<function>(self, &argument, count_arguments(function).second);
      };
      methods_.push_back(
          {name, entry_point, kArgumentCounts.second == 0 ? METH_NOARGS : METH_O, doc});
    } else {
      const auto entry_point = reinterpret_cast<void (*)()>(&call_method<function>);
      methods_.push_back({name, reinterpret_cast<PyCFunction>(entry_point), METH_FASTCALL, doc});
    }
    return *this;
  }

  template <auto function>
  NativeType& property(const char* name, const char* doc = nullptr) {
    const auto get = [](PyObject* self, void*) { return call_method<function>(self, nullptr, 0); };
    properties_.push_back({name, get, nullptr, doc, nullptr});
    return *this;
  }

  // Defines len(), `in` and iter() from size(), contains(item) and iterate().
  NativeType& add_collection_slots() {
    slot(
        Py_sq_length, +[](PyObject* self) { return static_cast<Py_ssize_t>(unwrap(self).size()); });
    slot(
        Py_sq_contains, +[](PyObject* self, PyObject* item) {
          return translate_exceptions(-1, [&] {
            return int{unwrap(self).contains(native::from_python<py::object>(item))};
          });
        });
    return slot(
        Py_tp_iter, +[](PyObject* self) { return call_method<&T::iterate>(self, nullptr, 0); });
  }

  // Defines subscripting from get(key), set(key, value) and erase(key).
  NativeType& add_subscript_slots() {
    slot(
        Py_mp_subscript,
        +[](PyObject* self, PyObject* key) { return call_method<&T::get>(self, &key, 1); });
    return slot(
        Py_mp_ass_subscript, +[](PyObject* self, PyObject* key, PyObject* value) {
          PyObject* const arguments[] = {key, value};
          PyObject* const result = value ? call_method<&T::set>(self, arguments, 2)
                                         : call_method<&T::erase>(self, arguments, 1);
          Py_XDECREF(result);
          return result ? 0 : -1;
        });
  }

  template <class Function>
  NativeType& slot(int slot_id, Function* function) {
    slots_.push_back({slot_id, reinterpret_cast<void*>(function)});
    return *this;
  }

  // `name` must be a string literal, qualified with the module name.
  void add_to(py::module_& module, const char* name) {
    methods_.push_back({"__class_getitem__", Py_GenericAlias, METH_O | METH_CLASS, nullptr});
    methods_.push_back(
        {"_copy_inherited_methods", copy_inherited_methods, METH_NOARGS | METH_CLASS, nullptr});
    methods_.push_back({});
    properties_.push_back({});
    slot(Py_tp_methods, methods_.data()).slot(Py_tp_getset, properties_.data());
    slot(Py_tp_new, new_instance).slot(Py_tp_dealloc, destroy).slot(Py_tp_traverse, traverse);
    slot(
        Py_tp_clear, +[](PyObject* self) {
          return translate_exceptions(-1, [&] { return unwrap(self).clear(), 0; });
        });
    slots_.push_back({});
    PyType_Spec spec{name, sizeof(Instance), 0,
                     Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots_.data()};
    py::object type = steal_or_throw(PyType_FromSpec(&spec));
    module.attr(type.attr("__name__")) = type;
    type_ = reinterpret_cast<PyTypeObject*>(type.release().ptr());
  }

 private:
  struct Instance {
    PyObject header;
    T value;
  };
  static_assert(alignof(T) <= sizeof(PyObject));

  // Returns the minimum and maximum number of arguments.
  template <class Result, class Owner, class... Arguments>
  static constexpr std::pair<size_t, size_t> count_arguments(Result (Owner::*)(Arguments...)) {
    return {(0 + ... + !std::is_same_v<Arguments, std::optional<Py_ssize_t>>),
            sizeof...(Arguments)};
  }

  template <auto function>
  static PyObject* call_method(PyObject* self, PyObject* const* arguments,
                               Py_ssize_t argument_count) {
    return translate_exceptions<PyObject*>(
        nullptr, [&] { return call<function>(unwrap(self), function, arguments, argument_count); });
  }

  template <auto function, class Result, class Owner, class... Arguments>
  static PyObject* call(T& self, Result (Owner::*)(Arguments...), PyObject* const* arguments,
                        size_t argument_count) {
    constexpr size_t kMinArguments = count_arguments(function).first,
                     kMaxArguments = sizeof...(Arguments);
    if (argument_count < kMinArguments || argument_count > kMaxArguments) {
      throw py::type_error("expected " + std::to_string(kMaxArguments) + " argument(s), got " +
                           std::to_string(argument_count));
    }
    return [&]<size_t... i>(std::index_sequence<i...>) {
      return native::call_and_convert([&] {
        return std::invoke(
            function, self,
            native::from_python<Arguments>(i < argument_count ? arguments[i] : nullptr)...);
      });
    }(std::index_sequence_for<Arguments...>());
  }

  // The interpreter specializes a method call only for the exact class that defines the method, so
  // copy each inherited method descriptor into `subclass`.
  static PyObject* copy_inherited_methods(PyObject* subclass, PyObject*) {
    return translate_exceptions<PyObject*>(nullptr, [&] {
      for (PyMethodDef& method : methods_) {
        if (!method.ml_name || (method.ml_flags & METH_CLASS)) continue;
        const py::object base_method =
            py::getattr(reinterpret_cast<PyObject*>(type_), method.ml_name);
        if (!py::getattr(subclass, method.ml_name).is(base_method)) continue;
        py::setattr(
            subclass, method.ml_name,
            steal_or_throw(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(subclass), &method)));
      }
      return py::none().release().ptr();
    });
  }

  static PyObject* new_instance(PyTypeObject* type, PyObject*, PyObject*) {
    return translate_exceptions<PyObject*>(nullptr, [&] {
      T value;  // constructed first, because that may throw
      py::object self = steal_or_throw(type->tp_alloc(type, 0));
      new (&unwrap(self)) T(std::move(value));
      return self.release().ptr();
    });
  }

  // The public Python subclasses provide CPython's trashcan mechanism, which bounds the recursion
  // depth when nested containers are deallocated.
  static void destroy(PyObject* self) {
    PyTypeObject* const type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    unwrap(self).~T();
    type->tp_free(self);
    Py_DECREF(type);
  }

  static int traverse(PyObject* self, visitproc visit, void* context) {
    Visitor visitor{visit, context};
    visitor(reinterpret_cast<PyObject*>(Py_TYPE(self)));
    unwrap(self).traverse(visitor);
    return visitor.result;
  }

  // The type object points into these tables for the lifetime of the process.
  static inline PyTypeObject* type_ = nullptr;
  static inline std::vector<PyMethodDef>& methods_ = *new std::vector<PyMethodDef>;
  static inline std::vector<PyGetSetDef>& properties_ = *new std::vector<PyGetSetDef>;
  std::vector<PyType_Slot> slots_;
};

}  // namespace nearfield::bindings
