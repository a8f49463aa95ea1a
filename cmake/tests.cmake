# One GoogleTest executable for each folder of tests/: target test-FOLDER links tests/FOLDER.cjs, which Node runs.
set(test_options -O0 "-I${PROJECT_SOURCE_DIR}/tests" "SHELL:-include-pch \"${NETFOLD_DEPENDENCIES}/lib/gmock.pch\"")
set(test_environment "${PROJECT_SOURCE_DIR}/cmake/test-environment.js")
set(test_link_flags -O1 --profiling-funcs -sENVIRONMENT=node -sNODERAWFS -sEXIT_RUNTIME -sSTACK_SIZE=8MB
    -sSTACK_OVERFLOW_CHECK=1 -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sABORTING_MALLOC=0
    "--pre-js=${test_environment}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS tests/support/*.cc)
optional_library(test-support STATIC SOURCES ${sources} OPTIONS ${test_options} USES ir gtest)

function(test_executable name objects)
  add_executable(test-${name} $<TARGET_OBJECTS:${objects}>)
  set_target_properties(test-${name} PROPERTIES OUTPUT_NAME ${name} SUFFIX .cjs RUNTIME_OUTPUT_DIRECTORY tests
                                                LINKER_LANGUAGE CXX LINK_DEPENDS "${test_environment}")
  target_link_libraries(test-${name} PRIVATE test-support ${ARGN})
  target_link_options(test-${name} PRIVATE ${test_link_flags})
endfunction()

file(GLOB_RECURSE test_files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/tests" tests/*_test.cc)
list(TRANSFORM test_files REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
list(REMOVE_ITEM folders support)

foreach(folder IN LISTS folders)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS tests/${folder}/*.cc)
  set(objects test-${folder}-objects)
  if(folder MATCHES "^(base|ops|ir|rewrite)$")
    optional_library(${objects} OBJECT SOURCES ${sources} OPTIONS ${test_options})
    test_executable(${folder} ${objects} ${folder})
  else()
    optional_library(${objects} OBJECT SOURCES ${sources} OPTIONS ${test_options} USES schemas)
    test_executable(${folder} ${objects} pipeline kernels-simd)
    test_executable(${folder}-relaxed ${objects} pipeline kernels-relaxed)
  endif()
endforeach()
