#include "text/tokenizer.hpp"

#include <bit>

namespace nearfield::text {
namespace {

char32_t decode_utf8(const char*& next) {
  const auto lead_byte = static_cast<std::uint8_t>(*next++);
  const int length = std::countl_one(lead_byte);
  char32_t code = lead_byte & (0x7f >> length);
  for (int i = 1; i < length; ++i) code = code << 6 | (*next++ & 0x3f);
  return code;
}

char* encode_utf8(char32_t code, char* output) {
  const int continuation_count = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  *output++ = static_cast<char>((continuation_count ? 0xff80 >> continuation_count : 0) |
                                code >> 6 * continuation_count);
  for (int i = continuation_count; i-- > 0;) {
    *output++ = static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
  }
  return output;
}

constexpr char32_t kZeroWidthJoiner = 0x200d;
constexpr char32_t kEmojiVariationSelector = 0xfe0f;

constexpr bool is_regional_indicator(char32_t code) { return code >= 0x1f1e6 && code <= 0x1f1ff; }
constexpr bool is_skin_tone(char32_t code) { return code >= 0x1f3fb && code <= 0x1f3ff; }
constexpr bool is_emoji_tag(char32_t code) { return code >= 0xe0020 && code <= 0xe007f; }

}  // namespace

Tokenizer::Tokenizer(PageLoader load_page, Segmenter segment)
    : load_page_(std::move(load_page)), segment_(std::move(segment)) {
  for (char32_t code = 0; folds_case() && code < 0x80; ++code) {
    const Character character = look_up_character(code);
    if (character.role == Role::letter) {
      ascii_letters_[code] = static_cast<char>(character.lowercase);
    }
  }
}

Tokenizer::~Tokenizer() {
  for (const Page* page : pages_) delete page;
}

// No lock is held while a page is loaded, because load_page_ may block on Python's GIL.
Character Tokenizer::look_up_character(char32_t code) const {
  std::atomic<const Page*>& slot = pages_[code / 256];
  if (!slot.load(std::memory_order_acquire)) {
    const Page* const page = new Page(load_page_(code / 256 * 256));
    if (const Page* expected = nullptr; !slot.compare_exchange_strong(expected, page)) delete page;
  }
  return (*slot.load(std::memory_order_acquire))[code % 256];
}

std::optional<std::string> Tokenizer::segment(std::string_view text) const {
  if (!segment_) return std::nullopt;
  for (const char *next = text.data(), *end = next + text.size(); next < end;) {
    if (static_cast<std::uint8_t>(*next) < 0xe0) {  // every segmented letter has 3 or 4 bytes
      ++next;
    } else if (look_up_character(decode_utf8(next)).role == Role::segmented) {
      return segment_(text);
    }
  }
  return std::nullopt;
}

// Skin tones and variation selectors are dropped, so that the variants of an emoji are one token.
char* Tokenizer::read_emoji_sequence(char32_t first, Cursor& cursor, char* output) const {
  for (const char* next = cursor.next; next < cursor.end; cursor.next = next) {
    char32_t code = decode_utf8(next);
    if (is_regional_indicator(first) && is_regional_indicator(code)) {
      cursor.next = next;
      return encode_utf8(code, output);
    }
    if (code == kZeroWidthJoiner && next < cursor.end) {
      code = decode_utf8(next);
      if (look_up_character(code).role != Role::pictograph) break;
      output = encode_utf8(code, encode_utf8(kZeroWidthJoiner, output));
    } else if (is_emoji_tag(code)) {
      output = encode_utf8(code, output);
    } else if (code != kEmojiVariationSelector && !is_skin_tone(code)) {
      break;
    }
  }
  return output;
}

size_t Tokenizer::read_token(Cursor& cursor, char* token) const {
  const char* next = cursor.next;
  const char* const end = cursor.end;
  if (*next == '_' && std::string_view(next, end).starts_with(kLabelPrefix)) {
    // Skip to the next Unicode whitespace, so that no part of "__label__sci-fi" becomes a word.
    while (next < end && !is_space(*next)) {
      if (look_up_character(decode_utf8(next)).lowercase == U' ') break;
    }
    cursor.next = next;
    return 0;
  }
  char* output = token;
  char* after_capital_sigma = nullptr;
  while (next < end) {
    if (const char letter = ascii_letters_[static_cast<std::uint8_t>(*next)]) {
      *output++ = letter, ++next;
      continue;
    }
    if (*next == ' ') {
      ++next;
      break;
    }
    const char* const character_begin = next;
    const char32_t code = decode_utf8(next);
    const Character character = look_up_character(code);
    if (character.role == Role::separator) break;
    if (character.role == Role::standalone || character.role == Role::pictograph) {
      if (output > token) {
        next = character_begin;
        break;
      }
      cursor.next = next;
      output = encode_utf8(character.lowercase, output);
      if (character.role == Role::pictograph) output = read_emoji_sequence(code, cursor, output);
      return output - token;
    }
    const bool is_letter = character.role == Role::letter || character.role == Role::segmented;
    if (is_letter || (character.role == Role::mark && output > token)) {
      output = encode_utf8(character.lowercase, output);
      if (code == U'Σ') after_capital_sigma = output;
    }
  }
  // Sigma is the only letter whose lowercase form depends on its position in the word.
  if (output == after_capital_sigma && output - token > 2) encode_utf8(U'ς', output - 2);
  cursor.next = next;
  return output - token;
}

}  // namespace nearfield::text
