// A classifier's examples as bags of rows, stored on disk and read in random order.
#pragma once

#include <bit>
#include <functional>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "text/features.hpp"
#include "text/spool.hpp"

namespace nearfield::text {

// A term of a text's vector. Its row is updated by `gain` times the step of that vector.
struct TrainingTerm : Term {
  float gain;
};

// A view of a record with the layout: label count, term count, labels, terms.
struct Example {
  const Index* record;

  std::span<const Index> labels() const { return {record + 2, size_t(record[0])}; }
  size_t size() const { return record[1]; }
  TrainingTerm operator[](size_t term_index) const {
    const Index* const term = record + 2 + record[0] + 3 * term_index;
    return {{term[0], std::bit_cast<float>(term[1])}, std::bit_cast<float>(term[2])};
  }
  const Index* end() const { return record + 2 + record[0] + 3 * size(); }
};

// Examples are written in small blocks. An epoch repeatedly loads random blocks into a buffer and
// shuffles it, so that a file sorted by label trains as well as a shuffled one.
class ExampleStore {
 public:
  explicit ExampleStore(std::string directory) : spool_(std::move(directory)) {}

  void add(std::span<const Index> labels, std::span<const TrainingTerm> terms);

  // Calls train(buffered examples) until each example has been passed exactly once.
  void for_each_shuffle_buffer(Context& context, Random random,
                               const std::function<void(std::span<const Example>)>& train);

 private:
  void load_blocks(Context& context, std::span<const Index> blocks);

  Spool spool_;
  std::vector<Index> write_buffer_;
  std::vector<size_t> block_offsets_{0};
  std::vector<Index> shuffle_buffer_;
  std::vector<Example> buffered_examples_;
};

}  // namespace nearfield::text
