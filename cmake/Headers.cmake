# Defines fusejit_runtime_headers: fmt, cereal and xxHash, as libfusejit_runtime uses them. They get a
# folder of their own, since a cross compiler must not see the rest of this machine's headers.

set(folder ${PROJECT_BINARY_DIR}/runtime_headers)
file(MAKE_DIRECTORY ${folder})
foreach(header fmt/format.h cereal/cereal.hpp xxhash.h)
  string(REGEX REPLACE "/.*" "" top ${header})
  string(MAKE_C_IDENTIFIER FUSEJIT_${top}_DIR variable)
  string(TOUPPER ${variable} variable)
  find_path(${variable} ${header} PATHS /usr/local/include /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  file(CREATE_LINK ${${variable}}/${top} ${folder}/${top} SYMBOLIC)
endforeach()

add_library(fusejit_runtime_headers INTERFACE)
target_include_directories(fusejit_runtime_headers SYSTEM INTERFACE ${folder})
