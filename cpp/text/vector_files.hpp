// Parses and formats the rows of word2vec, GloVe and fastText files. Python handles headers and
// I/O.
#pragma once

#include <optional>

#include "base/parallel.hpp"
#include "text/vocabulary.hpp"

namespace nearfield::text {

// Parses rows that each consist of a word and `row_bytes` bytes. Input may arrive in chunks of any
// size.
class RowReader {
 public:
  RowReader(size_t row_bytes, size_t max_row_count)
      : row_bytes_(row_bytes), max_row_count_(max_row_count) {}

  // Each method appends the bytes of the rows with new words to `values`, and returns the number of
  // bytes of `data` that it consumed.

  // `terminator` ends each word. If it is a space, newlines before a word are skipped.
  size_t parse_binary(std::string_view data, char terminator, std::string& values);

  // `data` holds complete lines: a word, which may contain spaces, followed by floats. Skips blank
  // lines. Throws invalid_argument for a malformed line, numbering lines from `first_line_number`.
  size_t parse_text(Context& context, std::string_view data, size_t first_line_number,
                    std::string& values);

  Vocabulary words;
  size_t row_count = 0;  // includes rows with duplicate words

 private:
  void add_row(std::string_view word, const void* row, std::string& values);

  size_t row_bytes_, max_row_count_;
};

// Returns `rows` in word2vec format, with the words from index `first_word` on. The text format
// uses the shortest representation that round-trips.
std::string format_rows(Context& context, const Vocabulary& words, size_t first_word,
                        MatrixView<const float> rows, bool is_binary);

}  // namespace nearfield::text
