#include "linalg/stored_rows.hpp"

#include "base/simd.hpp"

namespace nearfield::linalg {
NEARFIELD_KERNELS_BEGIN
namespace {

template <class Integer>
void widen_integers(const Integer* __restrict values, size_t value_count, float* __restrict out) {
  for (size_t j = 0; j < value_count; ++j) out[j] = values[j];
}

void widen_float16(const std::uint16_t* values, size_t value_count, float* out) {
  size_t j = 0;
  for (; j + kWidth <= value_count; j += kWidth) store(out + j, load_float16(values + j));
  if (j == value_count) return;
  std::uint16_t tail[kWidth] = {};
  std::memcpy(tail, values + j, (value_count - j) * sizeof(std::uint16_t));
  const Floats widened = load_float16(tail);
  std::memcpy(out + j, &widened, (value_count - j) * sizeof(float));
}

// A bijection of `word` for each `key`.
inline std::uint32_t hash_word(std::uint32_t word, std::uint32_t key) {
  word ^= key;
  word = (word ^ word >> 16) * 0x7feb352d;
  word = (word ^ word >> 15) * 0x846ca68b;
  return word ^ word >> 16;
}

}  // namespace

void widen_values(const void* values, ValueType value_type, std::span<float> out) {
  if (value_type == ValueType::float16) {
    widen_float16(static_cast<const std::uint16_t*>(values), out.size(), out.data());
  } else if (value_type == ValueType::int8) {
    widen_integers(static_cast<const std::int8_t*>(values), out.size(), out.data());
  } else {
    widen_integers(static_cast<const std::uint8_t*>(values), out.size(), out.data());
  }
}

// A sum of independent hashes vectorizes, and is the same at every vector width.
std::uint32_t compute_checksum(std::span<const std::byte> bytes) {
  constexpr std::uint32_t kKeyStep = 0x9e3779b9;
  const size_t word_count = bytes.size() / 4;
  std::uint32_t checksum = 0, key = 0, tail = 0;
  for (size_t i = 0; i < word_count; ++i, key += kKeyStep)
    checksum += hash_word(load<std::uint32_t>(bytes.data() + 4 * i), key);
  for (size_t i = 4 * word_count; i < bytes.size(); ++i)
    tail = tail << 8 | static_cast<std::uint32_t>(bytes[i]);
  return checksum + hash_word(tail, key);
}

NEARFIELD_KERNELS_END
NEARFIELD_EXPORT(widen_values)
NEARFIELD_EXPORT(compute_checksum)
}  // namespace nearfield::linalg
