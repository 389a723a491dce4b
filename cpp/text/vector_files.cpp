#include "text/vector_files.hpp"

#include <charconv>
#include <cmath>
#include <stdexcept>

#include "text/tokenizer.hpp"

namespace nearfield::text {
namespace {

std::optional<float> parse_float(std::string_view field) {
  if (field.starts_with('+')) field.remove_prefix(1);
  double number = 0;  // parsed as double so that float underflow yields zero
#ifdef __cpp_lib_to_chars
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), number);
  if (error != std::errc() || end != field.data() + field.size()) return {};
#else  // Apple's libc++ lacks floating-point from_chars
  const std::string copy(field);
  char* end;
  number = std::strtod(copy.c_str(), &end);
  if (copy.empty() || *end) return {};
#endif
  return static_cast<float>(number);
}

void trim_end(std::string_view& line) {
  while (!line.empty() && is_space(line.back())) line.remove_suffix(1);
}

std::string_view get_last_field(std::string_view line) {
  return line.substr(std::find_if(line.rbegin(), line.rend(), is_space).base() - line.begin());
}

// Parses `values` from the end of `line`, and leaves the word in `line`. Returns an error message,
// or nullptr on success.
const char* parse_line(std::string_view& line, std::span<float> values) {
  for (size_t j = values.size(); j-- > 0;) {
    const std::string_view field = get_last_field(line);
    const std::optional<float> number = parse_float(field);
    if (field.size() == line.size()) return "has too few values";
    if (!number) return "has too few values, or one that cannot be read as a float";
    values[j] = *number;
    line.remove_suffix(field.size());
    trim_end(line);
  }
  const std::string_view tail = get_last_field(line);
  const bool is_decimal = tail.find('.') != tail.npos && parse_float(tail);
  return is_decimal && tail.size() < line.size() ? "has too many values" : nullptr;
}

}  // namespace

void RowReader::add_row(std::string_view word, const void* row, std::string& values) {
  ++row_count;
  const size_t previous_size = words.size();
  if (size_t(words.add(word)) == previous_size) {
    values.append(static_cast<const char*>(row), row_bytes_);
  }
}

size_t RowReader::parse_binary(std::string_view data, char terminator, std::string& values) {
  size_t consumed_bytes = 0;
  while (row_count < max_row_count_) {
    const size_t begin =
        terminator == ' ' ? data.find_first_not_of("\r\n", consumed_bytes) : consumed_bytes;
    const size_t end = data.find(terminator, begin);
    if (end == data.npos || data.size() - end - 1 < row_bytes_) break;
    add_row(data.substr(begin, end - begin), &data[end + 1], values);
    consumed_bytes = end + 1 + row_bytes_;
  }
  return consumed_bytes;
}

size_t RowReader::parse_text(Context& context, std::string_view data, size_t first_line_number,
                             std::string& values) {
  struct Line {
    std::string_view text;
    size_t number;
    const char* error;
  };
  const size_t width = row_bytes_ / sizeof(float);
  const auto throw_parse_error = [width](const Line& line) {
    throw std::invalid_argument("line " + std::to_string(line.number) + " " + line.error +
                                "; expected a word and " + std::to_string(width) + " values");
  };
  std::vector<Line> lines;
  std::string_view remaining = data;
  for (size_t line_number = first_line_number;
       !remaining.empty() && row_count + lines.size() < max_row_count_; ++line_number) {
    std::string_view text = pop_line(remaining);
    trim_end(text);
    if (text.empty()) continue;
    if (text.size() < 2 * width) throw_parse_error({text, line_number, "has too few values"});
    lines.push_back({text, line_number, nullptr});
  }
  Matrix<float> parsed_rows(lines.size(), width);
  parallel_for(context, lines.size(), compute_grain(8 * width), [&](Chunk chunk) {
    for (size_t i = chunk.begin; i < chunk.end; ++i) {
      lines[i].error = parse_line(lines[i].text, {parsed_rows[i], width});
    }
  });
  for (size_t i = 0; i < lines.size(); ++i) {
    if (lines[i].error) throw_parse_error(lines[i]);
    add_row(lines[i].text, parsed_rows[i], values);
  }
  return data.size() - remaining.size();
}

std::string format_rows(Context& context, const Vocabulary& words, size_t first_word,
                        MatrixView<const float> rows, bool is_binary) {
  const size_t grain = compute_grain(8 * rows.columns);
  std::vector<std::string> parts(ceil_div(rows.rows, grain));
  parallel_for(context, rows.rows, grain, [&](Chunk chunk) {
    std::string part;
    for (size_t row = chunk.begin; row < chunk.end; ++row) {
      part += words[first_word + row];
      if (is_binary) {
        part.append(" ").append(reinterpret_cast<const char*>(rows[row]),
                                rows.columns * sizeof(float));
      }
      for (size_t j = 0; !is_binary && j < rows.columns; ++j) {
        char field[24] = " ";
        part.append(field, std::to_chars(field + 1, std::end(field), rows[row][j]).ptr);
      }
      part += '\n';
    }
    parts[chunk.index] = std::move(part);
  });
  std::string result;
  for (const std::string& part : parts) result += part;
  return result;
}

}  // namespace nearfield::text
