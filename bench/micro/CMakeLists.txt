find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
  message(STATUS "Google Benchmark is not installed; fetching it")
  include(FetchContent)
  set(BENCHMARK_ENABLE_TESTING OFF)
  set(BENCHMARK_ENABLE_WERROR OFF)
  FetchContent_Declare(
    benchmark GIT_REPOSITORY https://github.com/google/benchmark.git GIT_TAG v1.9.1 GIT_SHALLOW ON)
  FetchContent_MakeAvailable(benchmark)
endif()

file(GLOB benchmarks CONFIGURE_DEPENDS *.cpp)
add_executable(microbenchmarks ${benchmarks})
target_link_libraries(microbenchmarks PRIVATE nearfield benchmark::benchmark)
