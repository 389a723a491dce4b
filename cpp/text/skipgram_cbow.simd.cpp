#include "text/skipgram_cbow.hpp"

#include <bit>

#include "text/update.simd.hpp"

namespace nearfield::text {
NEARFIELD_KERNELS_BEGIN
namespace {

constexpr size_t kPrefetchDistance = 3;  // in words
constexpr size_t kMaxHiddenCount = 12;   // per step; the sum of many more updates would overshoot

// For each score of a tile with n outputs, the bit mask of its output.
template <size_t n>
constexpr auto kOutputBits = [] {
  std::array<std::int32_t, round_up(kMaxHiddenCount * n, kLanes)> bits{};
  for (size_t offset = 0; offset < bits.size(); ++offset) bits[offset] = 1 << offset % n;
  return bits;
}();

constexpr auto unit_weight = [](size_t) { return 1.0f; };

// The input vectors of the words in the sliding window. Without subwords, they are the table rows.
// With subwords, a vector is composed once when its word enters the window, and its accumulated
// delta is added to its rows when the word leaves.
class WindowVectors {
 public:
  WindowVectors(const WindowModel& model, std::span<const Index> words, ShardBuffer& table,
                size_t width)
      : model_(model),
        words_(words),
        table_(table),
        width_(width),
        vectors_(words.size()),
        composed_(has_subwords() ? 2 * ring_size_ : 0, round_up(width, kLanes)),
        rows_(has_subwords() ? ring_size_ : 0) {}

  float* operator[](size_t position) const { return vectors_[position]; }

  void enter_window(size_t position) {
    if (is_word(position + 2 * kPrefetchDistance)) {
      prefetch_rows(position + 2 * kPrefetchDistance, &ShardBuffer::prefetch_slot);
    }
    if (is_word(position + kPrefetchDistance)) {
      prefetch_rows(position + kPrefetchDistance, &ShardBuffer::prefetch_row);
    }
    if (!is_word(position)) return;
    if (!has_subwords()) return void(vectors_[position] = table_.get_mutable_row(words_[position]));
    const std::span<const Term> terms = get_terms(position);
    std::vector<float*>& rows = rows_[position & (ring_size_ - 1)];
    rows.resize(terms.size());
    for (size_t i = 0; i < terms.size(); ++i) rows[i] = table_.get_mutable_row(terms[i].row);
    float* const vector = vectors_[position] = composed_[2 * (position & (ring_size_ - 1))];
    compute_weighted_sum(rows.data(), rows.size(), width_, vector,
                         [&](size_t i) { return terms[i].weight; });
    std::copy_n(vector, width_, vector + composed_.columns);
  }

  void leave_window(size_t position) {
    if (!has_subwords() || !is_word(position)) return;
    float* const vector = vectors_[position];
    for (size_t offset = 0; offset < width_; offset += kWidth) {
      store(vector + offset, load(vector + offset) - load(vector + composed_.columns + offset));
    }
    const std::vector<float*>& rows = rows_[position & (ring_size_ - 1)];
    add_to_rows(rows.data(), rows.size(), width_, vector, unit_weight);
  }

 private:
  bool has_subwords() const { return !model_.offsets.empty(); }
  bool is_word(size_t position) const { return position < words_.size() && words_[position] >= 0; }
  std::span<const Term> get_terms(size_t position) const {
    const Offset* const ends = &model_.offsets[words_[position]];
    return {model_.terms.data() + ends[0], model_.terms.data() + ends[1]};
  }
  void prefetch_rows(size_t position, void (ShardBuffer::*prefetch_method)(Index) const) const {
    if (!has_subwords()) return (table_.*prefetch_method)(words_[position]);
    for (const Term& term : get_terms(position)) (table_.*prefetch_method)(term.row);
  }

  const WindowModel& model_;
  std::span<const Index> words_;
  ShardBuffer& table_;
  size_t width_;
  size_t ring_size_ = std::bit_ceil(2 * model_.window_radius + 2);
  Array<float*> vectors_;
  Matrix<float> composed_;  // pairs of rows: a vector, and its value on entering the window
  std::vector<std::vector<float*>> rows_;
};

// Selects the output rows that each word is scored against, and their binary labels.
//
// A negative sample is usually a rare word, whose row is a cache miss. So each sample is used in
// kUsesPerNegative steps, which are too far apart for their contexts to overlap.
class OutputSelector {
 public:
  OutputSelector(const OutputLayer& output_layer, std::span<const Index> words, ShardBuffer& table,
                 Random& random)
      : output_layer_(output_layer), words_(words), table_(table) {
    if (!output_layer.noise_sampler) return;
    for (size_t k = 0; k < output_layer.negative_count; ++k) {
      offsets_.push_back(k % kUsesPerNegative * kReuseInterval * draws_per_step_ +
                         k / kUsesPerNegative);
    }
    noise_words_.resize((words.size() + kUsesPerNegative * kReuseInterval + 2 * kPrefetchDistance) *
                        draws_per_step_);
    for (Index& word : noise_words_) word = (*output_layer.noise_sampler)(random);
    noise_rows_.resize(noise_words_.size());
    rows_.resize(1 + output_layer.negative_count);
    labels_.resize(rows_.size());
    labels_[0] = 1;
  }

  void select_outputs(size_t position) {
    const Index word = words_[position];
    const Index upcoming_word =
        position + kPrefetchDistance < words_.size() ? words_[position + kPrefetchDistance] : kNone;
    output_layer_.paths ? select_path(word, upcoming_word) : select_negatives(word, upcoming_word);
  }

  size_t size() const { return row_count_; }
  float* const* rows() const { return rows_.data(); }
  // Bit j of the result is the label of row tile_begin + j.
  template <size_t n>
  std::int32_t get_label_bits(size_t tile_begin) const {
    std::int32_t bits = 0;
    for (size_t j = 0; j < n; ++j) bits |= labels_[tile_begin + j] << j;
    return bits;
  }

 private:
  static constexpr size_t kUsesPerNegative = 5, kReuseInterval = 13;

  void select_path(Index word, Index upcoming_word) {
    if (upcoming_word >= 0) {
      constexpr size_t kCachedStepCount = 8;  // rows this close to the root stay in the cache
      const std::span<const Index> path = (*output_layer_.paths)[upcoming_word];
      for (size_t j = kCachedStepCount; j < path.size(); ++j) table_.prefetch_row(path[j] / 2);
    }
    const std::span<const Index> path = (*output_layer_.paths)[word];
    row_count_ = path.size();
    if (rows_.size() < row_count_) rows_.resize(row_count_), labels_.resize(row_count_);
    for (size_t j = 0; j < row_count_; ++j) {
      rows_[j] = table_.get_mutable_row(path[j] >> 1);
      labels_[j] = path[j] & 1;
    }
  }

  void select_negatives(Index word, Index upcoming_word) {
    if (upcoming_word >= 0) table_.prefetch_row(upcoming_word);
    for (; resolved_count_ <
           noise_offset_ + ((kUsesPerNegative - 1) * kReuseInterval + 1) * draws_per_step_;
         ++resolved_count_) {
      table_.prefetch_slot(noise_words_[resolved_count_ + 2 * kPrefetchDistance * draws_per_step_]);
      table_.prefetch_row(noise_words_[resolved_count_ + kPrefetchDistance * draws_per_step_]);
      noise_rows_[resolved_count_] = table_.get_mutable_row(noise_words_[resolved_count_]);
    }
    float* const positive_row = rows_[0] = table_.get_mutable_row(word);
    size_t row_count = 1;
    for (const size_t offset : offsets_) {
      rows_[row_count] = noise_rows_[noise_offset_ + offset];
      row_count += rows_[row_count] != positive_row;
    }
    row_count_ = row_count;
    noise_offset_ += draws_per_step_;
  }

  const OutputLayer& output_layer_;
  std::span<const Index> words_;
  ShardBuffer& table_;
  std::vector<float*> rows_;
  std::vector<std::int32_t> labels_;
  size_t row_count_ = 0;

  // New negative samples.
  size_t draws_per_step_ = ceil_div(output_layer_.negative_count, kUsesPerNegative);
  std::vector<Index> noise_words_;
  std::vector<float*> noise_rows_;
  std::vector<size_t> offsets_;  // of a step's negative samples, relative to noise_offset_
  size_t noise_offset_ = 0, resolved_count_ = 0;
};

// Takes one SGD step for up to kMaxHiddenCount vectors, which all use the rows of `selector`.
inline void update_vectors(const OutputSelector& selector, const float* const* hidden,
                           float* const* destinations, size_t hidden_count, size_t width,
                           float learning_rate, LogisticLoss& logistic_loss) {
  for (size_t tile_begin = 0; tile_begin < selector.size(); tile_begin += kTileSize) {
    with_tile_size(selector.size() - tile_begin, [&]<size_t n>() {
      float* const* const outputs = selector.rows() + tile_begin;
      alignas(64) float scores[kOutputBits<n>.size() + kLanes];
      size_t i = 0;
      for (; i + 2 <= hidden_count; i += 2) {
        score_tile<2, n>(hidden + i, outputs, width, scores + i * n);
      }
      if (i < hidden_count) score_tile<1, n>(hidden + i, outputs, width, scores + i * n);

      const std::int32_t label_bits = selector.get_label_bits<n>(tile_begin);
      for (size_t offset = 0; offset < hidden_count * n; offset += kWidth) {
        const auto remaining_count = static_cast<std::int32_t>(hidden_count * n - offset);
        const Ints is_positive = (load<Ints>(&kOutputBits<n>[offset]) & label_bits) != 0;
        const Floats signs = is_positive ? splat(-1.0f) : splat(1.0f);
        const Floats errors = logistic_loss.compute_errors(
            signs * keep_first_lanes(load(scores + offset), remaining_count), remaining_count);
        store(scores + offset, -learning_rate * signs * errors);
      }
      for (i = 0; i + 2 <= hidden_count; i += 2) {
        update_tile<2, n>(hidden + i, destinations + i, outputs, width, scores + i * n);
      }
      if (i < hidden_count) {
        update_tile<1, n>(hidden + i, destinations + i, outputs, width, scores + i * n);
      }
    });
  }
}

}  // namespace

LossSum train_windows(const WindowModel& model, std::span<const Index> words, float learning_rate,
                      Random random, ShardBuffer& input, ShardBuffer& output) {
  const size_t width = round_up(model.dimension_count, kWidth), window_radius = model.window_radius;
  WindowVectors window_vectors(model, words, input, width);
  OutputSelector selector(model.output_layer, words, output, random);
  Array<float*> context(2 * window_radius + 1);
  Array<float> hidden_buffer(width), delta_buffer(width);
  LogisticLoss logistic_loss;
  size_t prediction_count = 0;

  for (size_t position = 0; position < window_radius; ++position) {
    window_vectors.enter_window(position);
  }
  size_t text_begin = 0, text_end = 0;
  for (size_t center = 0; center < words.size(); ++center) {
    if (center > window_radius) window_vectors.leave_window(center - window_radius - 1);
    window_vectors.enter_window(center + window_radius);
    if (words[center] < 0) continue;
    if (center >= text_end) {
      text_begin = text_end = center;
      while (text_end < words.size() && words[text_end] >= 0) ++text_end;
    }
    const size_t radius = 1 + random.next_below(window_radius);  // weights nearer words more
    const size_t begin = center - std::min(radius, center - text_begin);
    const size_t context_size = std::min(text_end, center + radius + 1) - begin - 1;
    if (context_size == 0) continue;
    for (size_t i = 0; i < context_size; ++i) {
      context[i] = window_vectors[begin + i + (begin + i >= center)];
    }

    selector.select_outputs(center);
    if (model.is_cbow) {
      float *const hidden = hidden_buffer.data(), *const hidden_delta = delta_buffer.data();
      compute_weighted_sum(context.data(), context_size, width, hidden,
                           [weight = 1.0f / context_size](size_t) { return weight; });
      std::fill_n(hidden_delta, width, 0.0f);
      update_vectors(selector, &hidden, &hidden_delta, 1, width, learning_rate, logistic_loss);
      add_to_rows(context.data(), context_size, width, hidden_delta, unit_weight);
      ++prediction_count;
    } else {
      for (size_t i = 0; i < context_size; i += kMaxHiddenCount) {
        update_vectors(selector, &context[i], &context[i],
                       std::min(kMaxHiddenCount, context_size - i), width, learning_rate,
                       logistic_loss);
      }
      prediction_count += context_size;
    }
  }
  for (size_t distance_to_end = std::min(words.size(), window_radius + 1); distance_to_end > 0;
       --distance_to_end) {
    window_vectors.leave_window(words.size() - distance_to_end);
  }
  return {logistic_loss.compute_loss(), static_cast<double>(prediction_count)};
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(train_windows)
}  // namespace nearfield::text
