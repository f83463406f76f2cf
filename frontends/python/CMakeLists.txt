# The Python package. In a build folder, site/ holds it ready to import; pip installs the component
# `python` beside the files of fusejit/.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(fusejit_python NB_DOMAIN fusejit NB_SUPPRESS_WARNINGS
  convert.cpp exported.cpp function.cpp interpreter.cpp layers.cpp module.cpp onnx.cpp ops.cpp outline.cpp tensor.cpp
  training.cpp tree.cpp value_types.cpp)
add_subdirectory(interop)
target_link_libraries(fusejit_python PRIVATE fusejit::jit)
target_include_directories(fusejit_python PRIVATE ${PROJECT_SOURCE_DIR})
target_precompile_headers(fusejit_python PRIVATE
  <nanobind/nanobind.h> <nanobind/stl/string.h> <jit/jit.h> <algorithm> <sstream>)
set_source_files_properties(module.cpp PROPERTIES
  COMPILE_DEFINITIONS FUSEJIT_VERSION="${PROJECT_VERSION}")
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # not ours to lint

set(package ${PROJECT_BINARY_DIR}/site/fusejit)
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/fusejit fusejit/*)
foreach(file IN LISTS files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/fusejit/${file} ${package}/${file} SYMBOLIC)
endforeach()

# What pip makes of pyproject.toml, so that `torch.compile` finds the back end by its name.
set(metadata ${PROJECT_BINARY_DIR}/site/fusejit.dist-info)
file(WRITE ${metadata}/METADATA "Metadata-Version: 2.1\nName: fusejit\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${metadata}/entry_points.txt "[torch_dynamo_backends]\nfusejit = fusejit.torch:backend\n")

# The old kind of search path also serves the libraries that libfusejit needs.
target_link_options(fusejit_python PRIVATE LINKER:--disable-new-dtags)
set_target_properties(fusejit_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH "$ORIGIN/lib")
install(TARGETS fusejit_python DESTINATION fusejit COMPONENT python EXCLUDE_FROM_ALL)
install(CODE "set(module $<TARGET_FILE:fusejit_python>)\nset(strip ${CMAKE_STRIP})"
        SCRIPT bundle.cmake COMPONENT python EXCLUDE_FROM_ALL)
