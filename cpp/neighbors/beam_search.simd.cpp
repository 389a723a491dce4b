#include "neighbors/beam_search.hpp"

#include <cmath>

#include "neighbors/query_scorer.simd.hpp"

namespace nearfield::neighbors {
NEARFIELD_KERNELS_BEGIN
namespace {

// Thread-local, because allocating it would take longer than a single query.
struct Scratch {
  std::vector<std::uint8_t> visit_stamps;  // equals `stamp` for the points visited by this search
  std::uint8_t stamp = 0;
  std::vector<Key> beam;
};

// The nearest visited points, sorted. A key's index is 2 * point, plus 1 until it is expanded.
class Beam {
 public:
  static constexpr size_t kKeysPerVector = kWidth / 2;

  Beam(std::vector<Key>& storage, size_t beam_width)
      : beam_width_(beam_width), padded_width_(round_up(beam_width, kKeysPerVector)) {
    storage.assign(padded_width_ + 1, make_key(std::numeric_limits<float>::infinity(), -2));
    storage[0] = 0;  // below every key
    keys_ = storage.data() + 1;
  }

  Index point(size_t rank) const { return get_key_index(keys_[rank]) >> 1; }  // -1 if there is none
  float score(size_t rank) const { return get_key_score(keys_[rank]); }
  size_t beam_width() const { return beam_width_; }

  // Each slot becomes the median of its key, the preceding key and the new key.
  void insert(float score, Index point) {
    const Key key = make_key(score, static_cast<Index>(2u * point + 1));
    const Doubles new_keys = key - Doubles{};
    for (Key* keys = keys_ + padded_width_;
         keys > keys_ && (padded_width_ <= 32 || keys[-1] > key);) {
      keys -= kKeysPerVector;
      store(keys, max(load<Doubles>(keys - 1), min(load<Doubles>(keys), new_keys)));
    }
  }

  // Returns the first unexpanded rank from `min_rank` on, or a value of at least beam_width().
  size_t find_unexpanded(size_t min_rank) const {
    for (size_t first = min_rank / kKeysPerVector * kKeysPerVector; first < beam_width_;
         first += kKeysPerVector) {
      const unsigned unexpanded_mask =
          compare_greater(load<Ints>(keys_ + first) & 1, Ints{}) & 0x5555;
      if (unexpanded_mask != 0) return first + std::countr_zero(unexpanded_mask) / 2;
    }
    return beam_width_;
  }

  void set_unexpanded(size_t rank, bool is_unexpanded) {
    keys_[rank] =
        std::bit_cast<Key>((std::bit_cast<std::uint64_t>(keys_[rank]) & ~1ull) | is_unexpanded);
  }

  std::span<Key> keys() { return {keys_, beam_width_}; }

 private:
  size_t beam_width_, padded_width_;
  Key* keys_;
};

template <class Scorer>
class BeamSearcher {
 public:
  BeamSearcher(const BeamSearch& search, Index query, size_t beam_width, Scratch& scratch)
      : search_(search),
        scorer_(search.points, search.queries, query),
        beam_(scratch.beam, beam_width) {
    if (++scratch.stamp == 0 || scratch.visit_stamps.size() < search.points.size()) {
      scratch.visit_stamps.assign(search.points.size(), 0);
      scratch.stamp = 1;
    }
    visit_stamps_ = scratch.visit_stamps.data(), stamp_ = scratch.stamp;
    if (&search.queries == &search.points) visit_stamps_[query] = stamp_;
  }

  Index search_upper_layers() {
    const size_t step = size_t{1} << kLayerBits * search_.layers.size();
    for (size_t point = 0; point < search_.points.size();) {
      Index top_points[kLinkCount] = {};
      size_t count = 0;
      for (; count < kLinkCount && point < search_.points.size(); point += step)
        top_points[count++] = Index(point);
      visit_points(top_points, count);
    }
    for (size_t layer = search_.layers.size(); layer-- > 1;) {
      for (size_t rank = 0; rank < beam_.beam_width(); ++rank)
        beam_.set_unexpanded(rank, beam_.point(rank) >= 0);
      search_layer(layer);
    }
    return std::max(beam_.point(0), 0);
  }

  std::optional<size_t> search_from(const BeamStart& start, std::span<Key> nearest) {
    const Index entries[kLinkCount] = {start.entry};
    if (start.entry >= 0) visit_points(entries, 1);
    for (const Key seed : start.seeds) {
      const Index point = get_key_index(seed);
      if (point < 0 || visit_stamps_[point] == stamp_) continue;
      beam_.insert(scorer_.refine_score(get_key_score(seed), point), point);
      prefetch_row(search_.layers[0][point], kLinkCount * sizeof(Index));
    }
    for (const Cell cell : start.cells) {
      std::fill(visit_stamps_ + start.cell_offsets[cell],
                visit_stamps_ + start.cell_offsets[cell + 1], stamp_);
    }
    search_layer(0);
    if (beam_.point(nearest.size() - 1) < 0) return {};

    const float max_rescored_score = scorer_.add_error_margin(beam_.score(nearest.size() - 1));
    size_t count = nearest.size();
    while (count < beam_.beam_width() && beam_.score(count) <= max_rescored_score &&
           beam_.point(count) >= 0)
      ++count;
    for (size_t i = 0; i < count; ++i) scorer_.prefetch_values(beam_.point(i));
    const std::span<Key> keys = beam_.keys().first(count);
    for (size_t i = 0; i < count; ++i)
      keys[i] = make_key(scorer_.compute_exact_score(beam_.point(i)), beam_.point(i));
    if (!std::is_sorted(keys.begin(), keys.end())) std::sort(keys.begin(), keys.end());
    std::copy_n(keys.begin(), nearest.size(), nearest.begin());
    return scored_count_;
  }

 private:
  void search_layer(size_t layer) {
    const MatrixView<const Index> links = search_.layers[layer];
    const auto get_links = [&](size_t rank) {
      return links[beam_.point(rank) >> kLayerBits * layer];
    };
    for (size_t rank; (rank = beam_.find_unexpanded(0)) < beam_.beam_width();) {
      const Index* const row = get_links(rank);
      beam_.set_unexpanded(rank, false);
      // The second unexpanded point is usually expanded next.
      const size_t next = beam_.find_unexpanded(rank);
      if (next < beam_.beam_width()) prefetch_row(get_links(next), kLinkCount * sizeof(Index));
      visit_points(row, kLinkCount);
    }
  }

  // Scores the unvisited points among the first `point_count` of kLinkCount distinct `points`.
  [[gnu::always_inline]] void visit_points(const Index* points, size_t point_count) {
    constexpr size_t kGroupSize = Scorer::kGroupSize;
    std::uint8_t *const visit_stamps = visit_stamps_, stamp = stamp_;
    // All loads come first: interleaved with stores whose addresses depend on them, they take twice
    // as long.
    std::uint64_t unvisited_mask = 0;
#pragma GCC unroll 32
    for (size_t c = 0; c < kLinkCount; ++c)
      unvisited_mask |= std::uint64_t{visit_stamps[points[c]] != stamp} << c;
    unvisited_mask &= (std::uint64_t{1} << point_count) - 1;

    Index new_points[kLinkCount + kGroupSize];
    size_t count = 0;
    for (; unvisited_mask != 0; unvisited_mask &= unvisited_mask - 1) {
      const Index point = new_points[count++] = points[std::countr_zero(unvisited_mask)];
      scorer_.prefetch_code(point);
    }
    std::fill_n(new_points + count, kGroupSize, points[0]);
    for (size_t c = 0; c < count; ++c) visit_stamps[new_points[c]] = stamp;
    scored_count_ += count;

    const float limit = std::max(beam_.score(beam_.beam_width() - 1), scorer_.min_reliable_score());
    float scores[kLinkCount + kGroupSize];
    scorer_.estimate_scores(new_points, count, scores);
    std::uint64_t rejected_mask = 0;
    for (size_t c = 0; c < count; c += 4) {
      const auto group = load<Floats4>(scores + c);
      const auto repeated = (Ints)concat_parts([&](size_t) { return group; });
      rejected_mask |= std::uint64_t{compare_greater(repeated, (Ints)splat(limit)) & 15} << c;
    }
    for (auto accepted_mask = ~rejected_mask & ((std::uint64_t{1} << count) - 1);
         accepted_mask != 0; accepted_mask &= accepted_mask - 1) {
      const size_t c = std::countr_zero(accepted_mask);
      beam_.insert(scorer_.refine_score(scores[c], new_points[c]), new_points[c]);
    }
  }

  const BeamSearch& search_;
  Scorer scorer_;
  Beam beam_;
  std::uint8_t* visit_stamps_;
  std::uint8_t stamp_;
  size_t scored_count_ = 0;
};

thread_local Scratch scratch;

template <class Scorer>
size_t select_links_with(const DenseRowSpace& points, std::span<const Key> neighbors,
                         size_t max_link_count, Index* links) {
  const auto pruning_factor = static_cast<float>(distance_to_score(points.norm(), 1.2));
  constexpr size_t kGroupSize = Scorer::kGroupSize;
  Index selected[kLinkCount + kGroupSize] = {};
  size_t count = 0;
  for (const Key key : neighbors) {
    if (count == max_link_count || get_key_index(key) < 0) break;
    Scorer scorer(points, points, get_key_index(key));
    bool is_redundant = false;
    for (size_t first = 0; first < count && !is_redundant; first += kGroupSize) {
      const size_t group_size = std::min(kGroupSize, count - first);
      float scores[2 * kGroupSize];
      scorer.estimate_scores(selected + first, group_size, scores);
      for (size_t c = 0; c < group_size; ++c) {
        is_redundant |= scorer.refine_score(scores[c], selected[first + c]) * pruning_factor <
                        get_key_score(key);
      }
    }
    if (!is_redundant) selected[count++] = get_key_index(key);
  }
  std::copy_n(selected, count, links);
  return count;
}

template <class Scorer>
Index find_entry_point_with(const BeamSearch& search, Index query) {
  return BeamSearcher<Scorer>(search, query, 1 + search.beam_width / 16, scratch)
      .search_upper_layers();
}

template <class Scorer>
std::optional<size_t> search_base_layer_with(const BeamSearch& search, Index query,
                                             const BeamStart& start, std::span<Key> nearest) {
  return BeamSearcher<Scorer>(search, query, search.beam_width, scratch)
      .search_from(start, nearest);
}

// Calls `function` with the type of scorer for `space` as its template argument.
template <class Function>
auto dispatch_scorer(const DenseRowSpace& space, const Function& function) {
  if (space.byte_codes()) return function.template operator()<ByteScorer>();
  if (space.norm() == Norm::l2) return function.template operator()<QuantizedScorer<Norm::l2>>();
  return function.template operator()<QuantizedScorer<Norm::l1>>();
}

}  // namespace

Index find_entry_point(const BeamSearch& search, Index query) {
  return dispatch_scorer(
      search.points, [&]<class Scorer>() { return find_entry_point_with<Scorer>(search, query); });
}

std::optional<size_t> search_base_layer(const BeamSearch& search, Index query,
                                        const BeamStart& start, std::span<Key> nearest) {
  return dispatch_scorer(search.points, [&]<class Scorer>() {
    return search_base_layer_with<Scorer>(search, query, start, nearest);
  });
}

size_t select_links(const DenseRowSpace& points, std::span<const Key> neighbors,
                    size_t max_link_count, Index* links) {
  return dispatch_scorer(points, [&]<class Scorer>() {
    return select_links_with<Scorer>(points, neighbors, max_link_count, links);
  });
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(find_entry_point)
NEARFIELD_EXPORT(search_base_layer)
NEARFIELD_EXPORT(select_links)
}  // namespace nearfield::neighbors
