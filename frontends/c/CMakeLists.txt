# libfusejit_runtime. It compiles the lower layers again, with fmt and xxHash as headers, so that it
# needs no library but the system's.

set(own_sources api.cpp program.cpp status.cpp tensors.cpp)
set(lower_sources)
foreach(layer base os plan runtime_core)
  get_target_property(folder fusejit_${layer} SOURCE_DIR)
  get_target_property(sources fusejit_${layer} SOURCES)
  list(FILTER sources EXCLUDE REGEX "^(disk_cache|replace|profiling/)")
  list(TRANSFORM sources PREPEND ${folder}/)
  list(APPEND lower_sources ${sources})
endforeach()

add_library(fusejit_runtime_parts OBJECT ${lower_sources})
set_target_properties(fusejit_runtime_parts PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # or lint sees them twice
target_compile_definitions(fusejit_runtime_parts
  PUBLIC FMT_HEADER_ONLY XXH_INLINE_ALL FUSEJIT_BUILDING_RUNTIME
  PRIVATE FUSEJIT_CUDA_LIBRARY_DIR="${FUSEJIT_CUDA_LIBRARY_DIR}")
target_include_directories(fusejit_runtime_parts PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/base/include)
target_link_libraries(fusejit_runtime_parts
  PUBLIC fusejit_runtime_headers Threads::Threads ${CMAKE_DL_LIBS}
  PRIVATE $<TARGET_NAME_IF_EXISTS:fusejit_cuda_headers>)
target_precompile_headers(fusejit_runtime_parts PRIVATE
  <algorithm> <filesystem> <functional> <map> <mutex> <variant> <fmt/format.h>)

add_library(fusejit_runtime SHARED ${own_sources})
add_library(fusejit::runtime ALIAS fusejit_runtime)
target_link_libraries(fusejit_runtime PRIVATE fusejit_runtime_parts)
target_include_directories(fusejit_runtime PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(fusejit_runtime PROPERTIES EXPORT_NAME runtime VERSION ${PROJECT_VERSION} SOVERSION 0)

if(WIN32)
  # One DLL, with MinGW's own libraries inside it. The list of exports lets MSVC link with it.
  set_target_properties(fusejit_runtime PROPERTIES PREFIX "")
  target_sources(fusejit_runtime PRIVATE fusejit_runtime.def)
  target_link_options(fusejit_runtime PRIVATE -static)
  target_link_libraries(fusejit_runtime PRIVATE synchronization)
  # MinGW's linker drops no unused code, so all but the drivers of kernels is built for size.
  target_compile_options(fusejit_runtime_parts PUBLIC
    "$<$<CXX_COMPILER_ID:GNU>:-Os;-fno-ipa-sra;-fno-ipa-cp;-fno-partial-inlining>")
  list(FILTER lower_sources INCLUDE REGEX "/runtime/cpu/")
  set_source_files_properties(${lower_sources} PROPERTIES COMPILE_OPTIONS -O2)
  install(FILES fusejit_runtime.def DESTINATION ${CMAKE_INSTALL_LIBDIR})
else()
  target_link_options(fusejit_runtime PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--as-needed,--no-undefined,-z,nodelete)
endif()
