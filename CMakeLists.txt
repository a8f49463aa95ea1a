# Configured by tools/lib/cmake.ts, which also provides the toolchain and third-party libraries. See docs/building.md.
cmake_minimum_required(VERSION 3.25)
project(netfold C CXX)

if(NOT NETFOLD_DEPENDENCIES)
  message(FATAL_ERROR "Build with `npm run build`, which sets up the toolchain and calls CMake.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers -ferror-limit=8 -ftemplate-backtrace-limit=4)
add_link_options(-fwasm-exceptions -msimd128 -Wno-version-check)
include_directories(src)
include_directories(SYSTEM "${NETFOLD_DEPENDENCIES}/include")

include(cmake/libraries.cmake)
include(cmake/schemas.cmake)
include(cmake/readers.cmake)

layer(base ${O2})
layer(ops ${Oz} USES base)
# Most of ops is shape rules, which every runtime download carries. These files hold the loops that must be fast.
optimize(O2 ops float_rows index_map unary walk)
optimize(Os ops binary convert indexing normalization pooling reduction sampling)
layer(ir ${Os} USES ops)
layer(rewrite ${Os} USES ir)
layer(passes ${Os} USES rewrite)
layer(frontend ${Os} USES ir)
layer(onnx ${Os} USES frontend)
layer(tflite ${Os} USES frontend schemas)
layer(torch ${Os} USES frontend readers)
layer(format-reader ${Os} FOLDER format EXCLUDE format/writer USES ops schemas)
optimize(Oz format foreign_files reader/reader)
layer(format-writer ${Os} FOLDER format/writer USES ir format-reader)
layer(runtime ${O2} EXCLUDE runtime/kernels USES format-reader)
# These files loop over no tensor's elements, so their size matters more than their speed. The first ones only load.
optimize(Oz runtime cache fusion graph graph_builder kernel_table last_position loaded_file plan_cache
         xnnpack/filters xnnpack/images xnnpack/movement xnnpack/operator)
optimize(Os runtime arena control_flow executor feeds geometry plan session state steps/adapters steps/table
         xnnpack/threads)
layer(measure ${O2} USES format-writer runtime)
layer(quant ${O2} USES passes measure)
layer(pipeline ${Os} USES quant onnx tflite torch)

# Whatever links the runtime also chooses one of these.
layer(kernels-simd -O2 FOLDER runtime/kernels USES format-reader xnnpack-simd xnnpack-common)
layer(kernels-relaxed -O2 -mrelaxed-simd FOLDER runtime/kernels USES format-reader xnnpack-relaxed xnnpack-common)

include(cmake/modules.cmake)
include(cmake/tests.cmake)
