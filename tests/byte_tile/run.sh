#!/usr/bin/env bash
# Checks the byte tile at each level that this CPU has, and on x86-64 also with a software model of
# VNNI and on two emulated Arm CPUs, which needs g++-aarch64-linux-gnu and qemu-user.
set -euo pipefail
cd "$(dirname "$0")/../.."

# build_check NAME COMPILER VECTOR_BITS ...: builds build/byte-tile/NAME/check.
build_check() {
  local directory=build/byte-tile/$1 compile=("$2" -std=c++20 -O3 -Wall -Wextra -Werror -Icpp) bits
  if [ "$1" = model ]; then compile+=(-DNEARFIELD_MODEL_VNNI -O1); fi
  mkdir -p "$directory"
  for bits in "${@:3}"; do
    "${compile[@]}" -DNEARFIELD_VECTOR_BITS="$bits" -c cpp/linalg/byte_tile.simd.cpp \
      -o "$directory/tile$bits.o"
  done
  "${compile[@]}" tests/byte_tile/check.cpp cpp/linalg/byte_tile.cpp cpp/base/{array,dispatch}.cpp \
    "$directory"/tile*.o -o "$directory/check"
}

if [ "$(uname -m)" = x86_64 ]; then
  build_check native "${CXX:-c++}" 128 256 512
  levels=(baseline avx2 avx2+dot avx512 avx512+dot)
  build_check model "${CXX:-c++}" 128 256 512
  for level in avx2+dot avx512+dot; do
    printf 'Software model, '
    NEARFIELD_SIMD=$level build/byte-tile/model/check
  done
  build_check arm aarch64-linux-gnu-g++ 128
  for cpu in cortex-a53 neoverse-n1; do
    printf 'Emulated %s, ' "$cpu"
    qemu-aarch64 -cpu "$cpu" -L /usr/aarch64-linux-gnu build/byte-tile/arm/check
  done
else
  build_check native "${CXX:-c++}" 128
  levels=(baseline baseline+dot)
fi
for level in "${levels[@]}"; do NEARFIELD_SIMD=$level build/byte-tile/native/check; done
