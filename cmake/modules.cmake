# The six WebAssembly modules. Target NAME links release/NAME.js; NAME-dev links the same objects into dev/NAME.js,
# with function names and without wasm-opt.
# Node runs them as well: web/lib reads their files and starts their threads.
set(module_flags
    -lembind --no-entry
    -sMODULARIZE -sEXPORT_ES6 -sENVIRONMENT=web,worker -sFILESYSTEM=0
    -sDYNAMIC_EXECUTION=0 -sEMBIND_AOT -sINCOMING_MODULE_JS_API=instantiateWasm
    -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sABORTING_MALLOC=0
    -sEXPORTED_RUNTIME_METHODS=HEAPU8)
# A heap never shrinks, so the runtime's grows by no more than it needs.
set(runtime_flags -sSTACK_SIZE=512KB -sINITIAL_MEMORY=640KB -sMEMORY_GROWTH_GEOMETRIC_STEP=0.03)
set(optimizer_flags -sSTACK_SIZE=8MB)
set(threads_flags -pthread -Wno-pthreads-mem-growth -sEXPORTED_RUNTIME_METHODS=HEAPU8,PThread
                  -sINCOMING_MODULE_JS_API=instantiateWasm,wasmMemory)
# A large function stays apart from its one caller, because an engine compiles it whole, and optimizes it only between
# calls.
set(release_flags -sBINARYEN_EXTRA_PASSES=--one-caller-inline-max-function-size=40)
# Above this level, wasm-opt undoes the order that kernels give their operations with `pinned`.
set(runtime_release_flags -O2)
set(optimizer_release_flags -O3)
set(dev_flags -O1 --profiling-funcs)

set(runtime_libraries runtime)
set(optimizer_libraries pipeline)

# Object libraries, because a linker drops Embind's self-registering objects from an archive.
# With -Oz, the converters are not inlined for every field.
file(GLOB sources CONFIGURE_DEPENDS src/bindings/*.cc)
optional_library(bindings OBJECT SOURCES ${sources} OPTIONS ${Oz} USES runtime)
foreach(kind runtime optimizer)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/bindings/${kind}/*.cc)
  optional_library(bindings-${kind} OBJECT SOURCES ${sources} OPTIONS ${Oz} USES ${${kind}_libraries})
endforeach()

function(wasm_module kind simd threading)
  string(REPLACE "-serial" "" name ${kind}-${simd}-${threading})
  foreach(mode release dev)
    string(REPLACE "-release" "" target ${name}-${mode})
    add_executable(${target} cmake/modules.cmake)  # CMake wants a source; the code comes from the libraries.
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .js RUNTIME_OUTPUT_DIRECTORY ${mode}
                                               LINKER_LANGUAGE CXX)
    target_link_libraries(${target} PRIVATE bindings bindings-${kind} kernels-${simd})
    target_link_options(${target} PRIVATE ${module_flags} ${${kind}_flags} ${${threading}_flags} ${${mode}_flags}
                                          ${${kind}_${mode}_flags})
  endforeach()
endfunction()

foreach(simd simd relaxed)
  wasm_module(runtime ${simd} serial)
  wasm_module(runtime ${simd} threads)
  wasm_module(optimizer ${simd} serial)
endforeach()

# Node runs declare.cjs, which prints the TypeScript types of what the modules export.
add_executable(declare tools/bindings/declare.cc)
set_target_properties(declare PROPERTIES SUFFIX .cjs)
target_compile_options(declare PRIVATE ${Os})
target_link_libraries(declare PRIVATE pipeline kernels-simd)
target_link_options(declare PRIVATE -lembind -O1 -sENVIRONMENT=node -sEXIT_RUNTIME -sSTACK_SIZE=1MB)
