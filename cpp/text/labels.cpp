#include "text/labels.hpp"

#include <stdexcept>

#include "text/tokenizer.hpp"

namespace nearfield::text {

std::string LabelReader::extract_labels(std::string_view lines) {
  std::string texts;
  texts.reserve(lines.size() + 1);
  while (!lines.empty()) {
    std::string_view line = pop_line(lines);
    ++line_number_;
    if (std::all_of(line.begin(), line.end(), is_space)) continue;
    for (size_t offset = 0; (offset = line.find(prefix_, offset)) != line.npos;) {
      if (offset > 0 && !is_space(line[offset - 1])) {
        ++offset;
        continue;
      }
      texts += line.substr(0, offset);
      line.remove_prefix(offset + prefix_.size());
      const size_t length = std::find_if(line.begin(), line.end(), is_space) - line.begin();
      if (length == 0) {
        throw std::invalid_argument("line " + std::to_string(line_number_) +
                                    " has no name after the label prefix " + prefix_);
      }
      const Index label = names.add(line.substr(0, length));
      if (std::find(label_ids.begin() + offsets.back(), label_ids.end(), label) ==
          label_ids.end()) {
        label_ids.push_back(label);
      }
      line.remove_prefix(length);
      offset = 0;
    }
    if (std::ssize(label_ids) == offsets.back()) {
      throw std::invalid_argument("line " + std::to_string(line_number_) +
                                  " has no label; expected a token with the prefix " + prefix_);
    }
    offsets.push_back(std::ssize(label_ids));
    texts.append(line).push_back('\n');
  }
  return texts;
}

}  // namespace nearfield::text
