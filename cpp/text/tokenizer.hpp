// The tokenizer that all text models use.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/array.hpp"

namespace nearfield::text {

enum class Role : std::uint8_t {
  separator,  // ends a word, and is dropped
  letter,
  mark,        // continues a word, but cannot start one
  standalone,  // forms a one-character token
  ignored,     // dropped without ending the word
  segmented,   // a letter of a script whose token boundaries the segmenter finds
  pictograph,  // starts an emoji sequence, which is one token
};

struct Character {
  Role role;
  char32_t lowercase;  // U+0020 for all Unicode whitespace
};

inline constexpr std::string_view kLabelPrefix = "__label__";

// Whitespace as fastText defines it: ASCII whitespace and NUL.
constexpr bool is_space(char byte) {
  return byte == ' ' || byte == 0 || (byte >= '\t' && byte <= '\r');
}

// Calls emit(field) for each whitespace-delimited field of `text`.
template <class Emit>
void for_each_field(std::string_view text, Emit emit) {
  for (size_t offset = 0; offset < text.size(); ++offset) {
    const size_t begin = offset;
    while (offset < text.size() && !is_space(text[offset])) ++offset;
    if (offset > begin) emit(std::string_view(text.data() + begin, offset - begin));
  }
}

// Removes the first line from `lines`, and returns it without its newline.
inline std::string_view pop_line(std::string_view& lines) {
  const std::string_view line = lines.substr(0, lines.find('\n'));
  lines.remove_prefix(std::min(lines.size(), line.size() + 1));
  return line;
}

class Tokenizer {
 public:
  // The core has no Unicode tables. It loads a page of 256 characters on first use, from whichever
  // thread needs it.
  using Page = std::array<Character, 256>;
  using PageLoader = std::function<Page(char32_t first_code)>;
  // Returns UTF-8 text with spaces around the tokens of its Role::segmented letters.
  using Segmenter = std::function<std::string(std::string_view text)>;

  // Without `load_page`, the tokenizer splits at whitespace and does not modify tokens.
  explicit Tokenizer(PageLoader load_page = {}, Segmenter segment = {});
  ~Tokenizer();

  bool folds_case() const { return static_cast<bool>(load_page_); }

  // Returns the text to pass to for_each_token, or nullopt if that is `text` itself. This is a
  // separate step because the segmenter needs Python's GIL, which worker threads do not hold.
  std::optional<std::string> segment(std::string_view text) const;

  // Calls emit(token) for each token of `text`, which must be well-formed UTF-8. A token may point
  // into `scratch`, and is valid only during that call.
  template <class Emit>
  void for_each_token(std::string_view text, std::string& scratch, Emit emit) const {
    if (!folds_case()) return for_each_field(text, emit);
    const size_t capacity = 2 * text.size() + 4;  // lowercasing less than doubles the byte count
    if (scratch.size() < capacity) scratch.resize(capacity);
    for (Cursor cursor{text.data(), text.data() + text.size()}; cursor.next < cursor.end;) {
      const size_t length = read_token(cursor, scratch.data());
      if (length > 0) emit(std::string_view(scratch.data(), length));
    }
  }

 private:
  struct Cursor {
    const char* next;
    const char* end;
  };

  // Advances `cursor` by at least one byte. Returns the byte count written to `token`, possibly 0.
  size_t read_token(Cursor& cursor, char* token) const;
  // Appends the rest of the emoji sequence that starts with `first`. Returns the end of `output`.
  char* read_emoji_sequence(char32_t first, Cursor& cursor, char* output) const;
  Character look_up_character(char32_t code) const;

  PageLoader load_page_;
  Segmenter segment_;
  std::array<char, 256> ascii_letters_{};  // lowercase; 0 for any other byte
  mutable std::array<std::atomic<const Page*>, 0x1100> pages_{};
};

}  // namespace nearfield::text
