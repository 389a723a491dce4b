// A batch of texts, copied from their source so that worker threads can read them.
#pragma once

#include <vector>

#include "text/tokenizer.hpp"

namespace nearfield::text {

// A text is a sequence of parts. Parts are short, so that even one very long line is processed in
// parallel.
class TextBatch {
 public:
  struct Part {
    size_t begin, end;
    bool is_token;  // a single token, which bypasses the tokenizer
    bool is_last;   // the last part of its text
  };

  void add_token(std::string_view token);
  void add_words(std::string_view words);
  void end_text();
  // Each newline ends a text. The bytes after the last newline start another text.
  void add_lines(std::string_view lines);

  const std::vector<Part>& parts() const { return parts_; }
  size_t byte_count() const { return bytes_.size() + parts_.size() * sizeof(Part); }

  template <class Emit>
  void for_each_token(const Part& part, const Tokenizer& tokenizer, std::string& scratch,
                      Emit emit) const {
    const std::string_view content(bytes_.data() + part.begin, part.end - part.begin);
    part.is_token ? emit(content) : tokenizer.for_each_token(content, scratch, emit);
  }

 private:
  void add_part(std::string_view content, bool is_token);

  std::string bytes_;
  std::vector<Part> parts_;
};

}  // namespace nearfield::text
