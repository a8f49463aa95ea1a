# The readers and passes as native code under libFuzzer. Configured by tools/commands/fuzz.ts.
cmake_minimum_required(VERSION 3.25)
project(netfold_fuzz C CXX)

set(CMAKE_CXX_STANDARD 20)
set(root "${PROJECT_SOURCE_DIR}/../..")
set(sources entry.cc "${root}/tests/fuzz/targets.cc")
foreach(folder base ops ir rewrite passes frontend onnx tflite torch format)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS "${root}/src/${folder}/*.cc")
  list(APPEND sources ${found})
endforeach()
list(FILTER sources EXCLUDE REGEX "/onnx/export/")

# 32 bits, so that sizes overflow where they do in WebAssembly.
set(flags -m32 -msse2 -mfpmath=sse -fsanitize=fuzzer,address,undefined -fno-sanitize=vptr,function
          -fno-sanitize-recover=all)
set(generated "${GENERATED}")
include("${root}/cmake/readers.cmake")
target_compile_options(readers PRIVATE -m32 -fsanitize=fuzzer,address)
add_executable(fuzzer ${sources})
target_compile_options(fuzzer PRIVATE ${flags} -O1 -gline-tables-only -w -D_GLIBCXX_ASSERTIONS)
target_link_libraries(fuzzer PRIVATE readers)
target_link_options(fuzzer PRIVATE ${flags})
target_include_directories(fuzzer PRIVATE "${root}/src" "${root}/tests" "${GENERATED}" "${DEPENDENCIES}/include")

# FlatBuffers lets a 32-bit pointer wrap around when it adds an offset, and then verifies where that leads.
list(FILTER sources INCLUDE REGEX "/src/tflite/|/src/format/reader/")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
