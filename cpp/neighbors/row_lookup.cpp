#include "neighbors/row_lookup.hpp"

#include <bit>

namespace nearfield::neighbors {
namespace {

// A row's fingerprint is the sum of its entries' hashes. Stored and implicit zeros of either sign
// hash to 0.
std::uint64_t hash_entry(std::uint64_t column, double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  return mix_bits(bits + (column + 1) * 0x9e3779b97f4a7c15) * (bits << 1 != 0);
}

template <class Fingerprint>
Array<std::uint64_t> hash_rows(Context& context, size_t row_count, size_t entry_count,
                               Fingerprint hash_row) {
  Array<std::uint64_t> fingerprints(row_count);
  parallel_for(context, row_count, compute_grain(entry_count / row_count), [&](Chunk chunk) {
    for (size_t row = chunk.begin; row < chunk.end; ++row) fingerprints[row] = hash_row(row);
  });
  return fingerprints;
}

Array<std::uint64_t> compute_fingerprints(Context& context, const Input& input) {
  if (const auto* sparse = std::get_if<linalg::SparseInput>(&input)) {
    return hash_rows(context, sparse->rows(), sparse->offsets.back(), [&](size_t row) {
      std::uint64_t fingerprint = 0;
      for (Offset entry = sparse->offsets[row]; entry < sparse->offsets[row + 1]; ++entry) {
        fingerprint += hash_entry(sparse->indices[entry], sparse->values[entry]);
      }
      return fingerprint;
    });
  }
  const auto hash_values = [](auto values) {
    std::uint64_t fingerprint = 0;
    for (size_t j = 0; j < values.size(); ++j) fingerprint += hash_entry(j, values[j]);
    return fingerprint;
  };
  const auto& dense = std::get<linalg::StoredRows>(input);
  return hash_rows(context, dense.rows(), dense.rows() * dense.columns(),
                   [&](size_t row) { return std::visit(hash_values, dense.get_row(row)); });
}

}  // namespace

RowLookup::RowLookup(Context& context, const Input& fitted)
    : fingerprints_(compute_fingerprints(context, fitted)),
      slots_(std::bit_ceil(2 * fingerprints_.size()), -1) {
  for (size_t row = fingerprints_.size(); row-- > 0;) {
    slots_[find_slot(fingerprints_[row])] = static_cast<Index>(row);
  }
}

size_t RowLookup::find_slot(std::uint64_t fingerprint) const {
  for (size_t slot = fingerprint;; ++slot) {
    slot &= slots_.size() - 1;
    if (slots_[slot] < 0 || fingerprints_[slots_[slot]] == fingerprint) return slot;
  }
}

Array<Index> RowLookup::find(Context& context, const Input& input) const {
  const Array<std::uint64_t> query_fingerprints = compute_fingerprints(context, input);
  Array<Index> equal_rows(query_fingerprints.size());
  for (size_t i = 0; i < equal_rows.size(); ++i)
    equal_rows[i] = slots_[find_slot(query_fingerprints[i])];
  return equal_rows;
}

}  // namespace nearfield::neighbors
