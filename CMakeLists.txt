cmake_minimum_required(VERSION 3.20...4.0)
project(nearfield LANGUAGES CXX)

option(NEARFIELD_PYTHON "Build the Python extension module" ON)
option(NEARFIELD_MICROBENCHMARKS "Build bench/micro (needs Google Benchmark)" OFF)
option(NEARFIELD_WERROR "Treat compiler warnings as errors" OFF)
set(NEARFIELD_SANITIZER "" CACHE STRING "address (with undefined behavior; needs Clang) or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Fused multiply-adds and an inline sqrt are all that the kernels want from -ffast-math, which
# would change the floating point of the whole process.
add_compile_options(-Wall -Wextra -ffp-contract=fast -fno-math-errno)
if(NEARFIELD_WERROR)
  add_compile_options(-Werror)
endif()
include_directories(cpp)
if(NEARFIELD_SANITIZER)
  include(tests/sanitizers/flags.cmake)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
set(kernels ${sources})
list(FILTER kernels INCLUDE REGEX "\\.simd\\.cpp$")
file(GLOB_RECURSE bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(REMOVE_ITEM sources ${kernels} ${bindings})

find_package(Threads REQUIRED)
add_library(nearfield STATIC ${sources})
target_link_libraries(nearfield PUBLIC Threads::Threads)
# Most of the build would otherwise go on reading these headers again and again.
target_precompile_headers(nearfield PRIVATE cpp/base/parallel.hpp <cmath> <numeric>)

# Each kernel file is compiled once per vector width; see cpp/base/simd_levels.hpp.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" NEARFIELD_X86)
set(vector_widths 128)
if(NEARFIELD_X86)
  list(APPEND vector_widths 256 512)
endif()
foreach(bits IN LISTS vector_widths)
  add_library(kernels${bits} OBJECT ${kernels})
  target_compile_definitions(kernels${bits} PRIVATE NEARFIELD_VECTOR_BITS=${bits})
  target_precompile_headers(kernels${bits} PRIVATE cpp/base/simd.hpp cpp/base/parallel.hpp <cmath>)
  target_sources(nearfield PRIVATE $<TARGET_OBJECTS:kernels${bits}>)
endforeach()

if(NEARFIELD_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 3 CONFIG REQUIRED)
  pybind11_add_module(_core NO_EXTRAS ${bindings})
  target_link_libraries(_core PRIVATE nearfield)
  target_precompile_headers(_core PRIVATE cpp/bindings/convert.hpp)
  # Instantiating pybind11's own templates costs seconds in every translation unit, even with the
  # precompiled header. Batches share that cost, and one batch still recompiles quickly.
  set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 5)
  target_compile_definitions(_core PRIVATE NEARFIELD_VERSION="${SKBUILD_PROJECT_VERSION_FULL}")
  install(TARGETS _core DESTINATION nearfield)
endif()

if(NEARFIELD_MICROBENCHMARKS)
  add_subdirectory(bench/micro)
endif()
