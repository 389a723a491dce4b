#include "text/vocabulary.hpp"

#include <stdexcept>

namespace nearfield::text {

Array<Index> Vocabulary::find_all(const Vocabulary& query_words) const {
  Array<Index> word_ids(query_words.size());
  for (size_t word = 0; word < query_words.size(); ++word) word_ids[word] = find(query_words[word]);
  return word_ids;
}

Index Vocabulary::add(std::string_view word) {
  const Slot query(word, compute_hash(word));
  Slot& slot = slots_[find_slot(word, query)];
  if (slot.word != kNone) return slot.word;
  if (size() >= size_t{1} << 30) throw std::length_error("at most 2^30 distinct words are allowed");
  const auto word_id = static_cast<Index>(size());
  bytes_ += word;
  offsets_.push_back(static_cast<Offset>(bytes_.size()));
  slot = query;
  slot.word = word_id;
  if (2 * size() > slots_.size()) {
    for (const Slot& old_slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (old_slot.word == kNone) continue;
      size_t index = get_home_slot(old_slot.tag);
      while (slots_[index].word != kNone) index = get_next_slot(index);
      slots_[index] = old_slot;
    }
  }
  return word_id;
}

}  // namespace nearfield::text
