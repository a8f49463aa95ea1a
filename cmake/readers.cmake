# zlib's minizip and yyjson, which read PyTorch's files. tools/lib/cmake.ts copies their sources into `generated`.
set(reader_sources adler32.c crc32.c inffast.c inflate.c inftrees.c ioapi.c unzip.c yyjson.c zutil.c)
list(TRANSFORM reader_sources PREPEND "${generated}/")
set_source_files_properties(${reader_sources} PROPERTIES GENERATED ON)
add_library(readers STATIC ${reader_sources})
target_compile_options(readers PRIVATE -Os -w)
target_compile_definitions(readers PRIVATE NOUNCRYPT USE_FILE32API DYNAMIC_CRC_TABLE YYJSON_DISABLE_WRITER
                                           YYJSON_DISABLE_UTILS YYJSON_DISABLE_FAST_FP_CONV)
target_include_directories(readers SYSTEM PUBLIC "${generated}")
