// Collocations: pairs of adjacent words, such as "new york", with high mutual information.
#pragma once

#include "text/corpus.hpp"

namespace nearfield::text {

using Phrase = std::array<Index, 2>;  // two token IDs of a corpus

// Returns, in ascending order, the pairs that occur at least `min_count` times and whose normalized
// pointwise mutual information (Bouma 2009) is at least `threshold`. Rare pairs are pruned whenever
// there are more than `max_pair_count`, so their counts may be underestimated.
std::vector<Phrase> find_phrases(Context& context, const Corpus& corpus, std::int64_t min_count,
                                 double threshold, size_t max_pair_count = 8'000'000);

// Rewrites the corpus from left to right, replacing each phrase (a, b) with the token "a_b".
void join_phrases(Context& context, Corpus& corpus, std::span<const Phrase> phrases);

}  // namespace nearfield::text
