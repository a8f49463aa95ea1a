foreach(name gtest xnnpack-common xnnpack-simd xnnpack-relaxed)
  add_library(${name} STATIC IMPORTED)
  set_target_properties(${name} PROPERTIES IMPORTED_LOCATION "${NETFOLD_DEPENDENCIES}/lib/lib${name}.a")
endforeach()

# The options for each level of optimization, with the standard headers that were precompiled for it.
foreach(level Os O2)
  set(${level} -${level} -include-pch "${NETFOLD_DEPENDENCIES}/lib/standard-${level}.pch")
endforeach()
set(Oz ${Os} -Oz)

# A STATIC or OBJECT library that may have no sources.
function(optional_library name type)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;OPTIONS;USES")
  if(arg_SOURCES)
    add_library(${name} ${type} ${arg_SOURCES})
    target_compile_options(${name} PRIVATE ${arg_OPTIONS})
    target_link_libraries(${name} PUBLIC ${arg_USES})
  else()
    add_library(${name} INTERFACE)
    target_link_libraries(${name} INTERFACE ${arg_USES})
  endif()
endfunction()

# A static library of every .cc file under src/FOLDER, which by default is the library's name.
# The compiler's options follow the name.
function(layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FOLDER;EXCLUDE" "USES")
  if(NOT arg_FOLDER)
    set(arg_FOLDER ${name})
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" "src/${arg_FOLDER}/*.cc")
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "^src/${arg_EXCLUDE}/")
  endif()
  optional_library(${name} STATIC SOURCES ${sources} OPTIONS ${arg_UNPARSED_ARGUMENTS} USES ${arg_USES})
endfunction()

# Compiles these files of src/FOLDER at another level than the rest of their library.
function(optimize level folder)
  list(TRANSFORM ARGN REPLACE "(.+)" "src/${folder}/\\1.cc")
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS "${${level}}")
endfunction()
