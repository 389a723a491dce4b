# Compiler flags for `./run sanitize` and `./run fuzz`, which preload the sanitizer runtime.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -fno-omit-frame-pointer")
add_compile_options(-fsanitize=${NEARFIELD_SANITIZER})

if(NEARFIELD_SANITIZER STREQUAL "address")
  # The function and vptr checks report false positives on Python's objects and type slots.
  add_compile_options(-fsanitize=undefined -fno-sanitize=function,vptr -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)

  # Only the text and file parsers get coverage counters. Elsewhere they would only slow the fuzzer.
  foreach(name features labels texts tokenizer vector_files vocabulary)
    set_source_files_properties(cpp/text/${name}.cpp PROPERTIES
      COMPILE_OPTIONS -fsanitize=fuzzer-no-link SKIP_PRECOMPILE_HEADERS ON)
  endforeach()
endif()
