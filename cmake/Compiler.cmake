# Flags for every target of the project.

# g++ spells MLIR's trait type ids differently from the clang that built MLIR, and then traits
# silently stop matching. Programs that use the installed library may be built with either.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND NOT FUSEJIT_RUNTIME_ONLY)
  message(FATAL_ERROR "fusejit itself must be built with clang: use `cmake --preset release`")
endif()

if(FUSEJIT_RUNTIME_ONLY AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(
  -Wall -Wextra $<$<BOOL:${FUSEJIT_WERROR}>:-Werror>
  -ffp-contract=off -ffunction-sections -fdata-sections
  -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)

add_link_options(LINKER:--gc-sections)
if(NOT FUSEJIT_RUNTIME_ONLY)
  add_link_options(-fuse-ld=lld LINKER:--build-id)  # the disk cache keys on that id
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Both of these let ccache hit on files that use a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
  add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()
