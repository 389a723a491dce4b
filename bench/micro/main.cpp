#include <benchmark/benchmark.h>

#include <string>

#include "base/dispatch.hpp"

int main(int argc, char** argv) {
  using namespace nearfield;
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  benchmark::AddCustomContext("simd", std::string(kSimdNames[static_cast<size_t>(simd_level())]));
  benchmark::AddCustomContext("byte_dot_product", has_byte_dot_product() ? "yes" : "no");
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
