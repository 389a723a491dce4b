// Macros that compile a kernel once per SIMD level.
//
// Only .simd.cpp files include this. The build compiles each of them once for each level:
//
//   namespace nearfield::topic {
//   NEARFIELD_KERNELS_BEGIN
//   void step(...) { ... }
//   NEARFIELD_KERNELS_END
//   NEARFIELD_EXPORT(step)
//   }
//
// The instruction set is enabled by pragmas between BEGIN and END, never by a compiler flag. Inline
// functions from headers thus remain baseline code, whichever copy the linker selects.
#pragma once

#include "base/dispatch.hpp"

#if NEARFIELD_VECTOR_BITS == 512
#define NEARFIELD_LEVEL avx512
#define NEARFIELD_FEATURES "avx2,fma,bmi,bmi2,avx512f,avx512bw,avx512dq,avx512vl"
#elif NEARFIELD_VECTOR_BITS == 256
#define NEARFIELD_LEVEL avx2
#define NEARFIELD_FEATURES "avx2,fma,bmi,bmi2"
#else
#define NEARFIELD_LEVEL baseline
#endif

#define NEARFIELD_PRAGMA_TEXT(text) _Pragma(#text)
#define NEARFIELD_PRAGMA(text) NEARFIELD_PRAGMA_TEXT(text)

// clang-format off
#if !defined(NEARFIELD_FEATURES)
#define NEARFIELD_PUSH_TARGET
#define NEARFIELD_POP_TARGET
#elif defined(__clang__)
#define NEARFIELD_PUSH_TARGET NEARFIELD_PRAGMA( \
    clang attribute push(__attribute__((target(NEARFIELD_FEATURES))), apply_to = function))
#define NEARFIELD_POP_TARGET NEARFIELD_PRAGMA(clang attribute pop)
#else
#define NEARFIELD_PUSH_TARGET \
    NEARFIELD_PRAGMA(GCC push_options) NEARFIELD_PRAGMA(GCC target(NEARFIELD_FEATURES))
#define NEARFIELD_POP_TARGET NEARFIELD_PRAGMA(GCC pop_options)
#endif

// GCC 16 drops whatever follows a target pragma in the same macro.
#define NEARFIELD_KERNELS_BEGIN \
    namespace NEARFIELD_LEVEL { using namespace simd::NEARFIELD_LEVEL; NEARFIELD_PUSH_TARGET
#define NEARFIELD_KERNELS_END } NEARFIELD_POP_TARGET

// The baseline pass defines the Kernel object that a header declared under the same name.
#if defined(NEARFIELD_FEATURES)
#define NEARFIELD_EXPORT(name)
#elif defined(__x86_64__)
#define NEARFIELD_EXPORT(name)                          \
    namespace avx2 { decltype(baseline::name) name; }   \
    namespace avx512 { decltype(baseline::name) name; } \
    constinit decltype(name) name{{baseline::name, avx2::name, avx512::name}};
#else
#define NEARFIELD_EXPORT(name) constinit decltype(name) name{{baseline::name}};
#endif
// clang-format on
