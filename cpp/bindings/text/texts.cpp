#include "bindings/text/texts.hpp"

namespace nearfield::bindings {
namespace {

py::object steal_or_throw(PyObject* result) {
  if (!result) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

py::object normalize_to_nfc(py::handle string) {
  PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<py::object> normalize;
  const auto import_normalize = [] {
    return py::object(py::module_::import("unicodedata").attr("normalize"));
  };
  return normalize.call_once_and_store_result(import_normalize).get_stored()("NFC", string);
}

// PyUnicode_AsUTF8 would cache a copy inside each of the caller's strings.
py::object encode_utf8(py::handle string) {
  return steal_or_throw(PyUnicode_AsEncodedString(string.ptr(), "utf-8", "surrogatepass"));
}

}  // namespace

Utf8::Utf8(py::handle string) {
  if (PyUnicode_IS_ASCII(string.ptr())) {
    view_ = {static_cast<const char*>(PyUnicode_DATA(string.ptr())),
             size_t(PyUnicode_GET_LENGTH(string.ptr()))};
  } else {
    set_encoded(encode_utf8(string));
  }
}

Utf8::Utf8(py::handle string, const text::Tokenizer& tokenizer) {
  if (PyUnicode_IS_ASCII(string.ptr()) || !tokenizer.folds_case()) {
    *this = Utf8(string);
    return;
  }
  set_encoded(encode_utf8(normalize_to_nfc(string)));
  if (const auto segmented = tokenizer.segment(view_)) set_encoded(py::bytes(*segmented));
}

void Utf8::set_encoded(py::object bytes) {
  encoded_ = std::move(bytes);
  view_ = {PyBytes_AS_STRING(encoded_.ptr()), size_t(PyBytes_GET_SIZE(encoded_.ptr()))};
}

py::str to_string(std::string_view bytes) {
  return steal_or_throw(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace"));
}

std::optional<text::TextBatch> TextSource::read_batch() {
  constexpr size_t kBatchBytes = 1 << 22;
  text::TextBatch batch;
  while (!is_exhausted_ && batch.byte_count() < kBatchBytes) {
    const auto item = py::reinterpret_steal<py::object>(PyIter_Next(items_.ptr()));
    if (PyErr_Occurred()) throw py::error_already_set();
    if ((is_exhausted_ = !item)) break;
    if (PyUnicode_Check(item.ptr())) {
      batch.add_words(Utf8(item, tokenizer_));
      had_strings_ = true;
    } else {
      if (PyBytes_Check(item.ptr()) || PyDict_Check(item.ptr())) throw_type_error(item, "is");
      if (!PyList_Check(item.ptr()) && !py::isinstance<py::iterable>(item)) {
        throw_type_error(item, "is");
      }
      for (const py::handle token : item) {
        if (!PyUnicode_Check(token.ptr())) throw_type_error(token, "contains");
        batch.add_token(Utf8(token));
      }
    }
    batch.end_text();
    ++text_count_;
  }
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  return batch.parts().empty() ? std::nullopt : std::optional(std::move(batch));
}

void TextSource::throw_type_error(py::handle value, const char* verb) const {
  const py::object representation = py::module_::import("reprlib").attr("repr")(value);
  const py::str message("text {} {} {}, of type {}; a text must be a string or a list of strings");
  throw py::type_error(
      message.format(text_count_, verb, representation, Py_TYPE(value.ptr())->tp_name)
          .cast<std::string>());
}

}  // namespace nearfield::bindings
