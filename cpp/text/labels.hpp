// The labels of a classifier's texts, and a parser for fastText's labeled text format.
#pragma once

#include "text/vocabulary.hpp"

namespace nearfield::text {

// Text t has the labels label_ids[offsets[t]:offsets[t + 1]], which are distinct.
struct Labels {
  std::span<const Offset> offsets;
  const Index* label_ids;
  size_t class_count;  // number of distinct labels

  std::span<const Index> operator[](size_t text_index) const {
    return {label_ids + offsets[text_index], label_ids + offsets[text_index + 1]};
  }
};

// Extracts the fields that start with a prefix from lines of text.
class LabelReader {
 public:
  explicit LabelReader(std::string prefix) : prefix_(std::move(prefix)) {}

  // Records the labels of `lines`, which must be complete, and returns the lines without them, each
  // ending in a newline. Skips blank lines. Throws invalid_argument if a line has no label.
  std::string extract_labels(std::string_view lines);

  Vocabulary names;  // without the prefix
  std::vector<Offset> offsets{0};
  std::vector<Index> label_ids;

 private:
  std::string prefix_;
  size_t line_number_ = 0;
};

}  // namespace nearfield::text
