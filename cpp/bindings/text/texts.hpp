// Conversion of Python strings to the core's text batches.
#pragma once

#include "bindings/convert.hpp"
#include "text/texts.hpp"

namespace nearfield::bindings {

// Reads texts from an iterable in batches of a few megabytes. A text is either a string to tokenize
// or an iterable of string tokens.
class TextSource {
 public:
  TextSource(const py::object& iterable, const text::Tokenizer& tokenizer)
      : items_(py::iter(iterable)), tokenizer_(tokenizer) {}

  std::optional<text::TextBatch> read_batch();

  size_t text_count() const { return text_count_; }
  bool had_strings() const { return had_strings_; }

 private:
  [[noreturn]] void throw_type_error(py::handle value, const char* verb) const;

  py::iterator items_;
  const text::Tokenizer& tokenizer_;
  size_t text_count_ = 0;
  bool had_strings_ = false, is_exhausted_ = false;
};

// The UTF-8 bytes of a string, valid while both this object and the string are alive.
class Utf8 {
 public:
  explicit Utf8(py::handle string);
  // Also converts the string to NFC and segments it, if `tokenizer` requires that.
  Utf8(py::handle string, const text::Tokenizer& tokenizer);
  operator std::string_view() const { return view_; }

 private:
  void set_encoded(py::object bytes);

  py::object encoded_;
  std::string_view view_;
};

// Decodes UTF-8. Invalid bytes are escaped as \xNN, so that distinct words stay distinct.
py::str to_string(std::string_view bytes);

}  // namespace nearfield::bindings
