# Third-party code, compiled once into the cache. SOURCES is a folder with a subfolder for each project.
cmake_minimum_required(VERSION 3.25)
project(netfold_dependencies C CXX)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-w)
add_compile_definitions(NDEBUG)

set(gtest "${SOURCES}/googletest/googletest")
set(gmock "${SOURCES}/googletest/googlemock")
add_library(gtest STATIC "${gtest}/src/gtest-all.cc" "${gmock}/src/gmock-all.cc" "${gmock}/src/gmock_main.cc")
target_include_directories(gtest PRIVATE "${gtest}" "${gtest}/include" "${gmock}" "${gmock}/include")
target_compile_options(gtest PRIVATE -O1 -U_LIBCPP_REMOVE_TRANSITIVE_INCLUDES)

set(pool "${SOURCES}/pthreadpool")
include_directories("${pool}/include" "${SOURCES}/fxdiv/include")
add_library(pthreadpool-serial STATIC "${pool}/src/shim.c")
target_compile_options(pthreadpool-serial PRIVATE -O2)
add_library(pthreadpool-threads STATIC "${pool}/src/portable-api.c" "${pool}/src/memory.c" "${pool}/src/pthreads.c")
target_compile_options(pthreadpool-threads PRIVATE -O2 -pthread)
target_compile_definitions(pthreadpool-threads PRIVATE __EMSCRIPTEN_SHARED_MEMORY__=1 PTHREADPOOL_USE_FASTPATH=0)

include(xnnpack.cmake)

install(TARGETS gtest pthreadpool-serial pthreadpool-threads xnnpack-common xnnpack-simd xnnpack-relaxed
        ARCHIVE DESTINATION lib)
install(DIRECTORY "${gtest}/include/" "${gmock}/include/" "${pool}/include/" "${SOURCES}/protozero/include/"
        "${SOURCES}/xnnpack/include/" DESTINATION include)

# Parsing library headers is much of a file's compile time. They are precompiled in place, once for each -O flag.
set(include "${CMAKE_INSTALL_PREFIX}/include")
function(precompile header level name)
  install(CODE "execute_process(COMMAND \"${CMAKE_CXX_COMPILER}\" ${CMAKE_CXX_FLAGS} -std=c++20 ${level} -w
                -fpch-instantiate-templates -isystem \"${include}\" -x c++-header \"${include}/${header}\"
                -o \"${CMAKE_INSTALL_PREFIX}/lib/${name}.pch\" COMMAND_ERROR_IS_FATAL ANY)")
endfunction()

install(FILES standard.hpp DESTINATION include)
precompile(standard.hpp -Os standard-Os)
precompile(standard.hpp -O2 standard-O2)
precompile(gmock/gmock.h -O0 gmock)
