#include "text/texts.hpp"

namespace nearfield::text {

void TextBatch::add_part(std::string_view content, bool is_token) {
  parts_.push_back({bytes_.size(), bytes_.size() + content.size(), is_token, false});
  bytes_ += content;
}

void TextBatch::add_token(std::string_view token) {
  if (!token.empty()) add_part(token, true);
}

void TextBatch::add_words(std::string_view words) {
  constexpr size_t kPartBytes = 1 << 14;
  if (words.starts_with("\xef\xbb\xbf")) words.remove_prefix(3);  // a byte order mark
  while (!words.empty()) {
    size_t part_size = std::min(kPartBytes, words.size());
    while (part_size < words.size() && !is_space(words[part_size])) ++part_size;
    add_part(words.substr(0, part_size), false);
    words.remove_prefix(part_size);
  }
}

void TextBatch::end_text() {
  if (parts_.empty() || parts_.back().is_last) add_part({}, false);
  parts_.back().is_last = true;
}

void TextBatch::add_lines(std::string_view lines) {
  for (size_t end; (end = lines.find('\n')) != lines.npos; lines.remove_prefix(end + 1)) {
    add_words(lines.substr(0, end));
    end_text();
  }
  add_words(lines);
}

}  // namespace nearfield::text
