# The kit for a machine with a real GPU: see docs/gpu-kit.md.

# The kit brings its own C library, and so its own loader. The programs name it, rather than being
# started through it, so that /proc/self/exe stays theirs. An RPATH outranks the host's
# LD_LIBRARY_PATH and does not reach python3. NVIDIA's libraries ask for the old parts of glibc,
# which have to be loaded from the kit already, or the host's would be mixed in.
function(kit_program target name)
  add_executable(${target} ${ARGN})
  target_link_options(${target} PRIVATE
    LINKER:--dynamic-linker=lib/ld-linux-x86-64.so.2,--disable-new-dtags,--strip-debug
    LINKER:--no-as-needed,-l:libpthread.so.0,-l:libdl.so.2,-l:librt.so.1,-l:libutil.so.1)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name}
    LINKER_LANGUAGE CXX
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/kit  # beside lib/, as in the kit
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$ORIGIN/../lib")
  set_property(DIRECTORY APPEND PROPERTY kit_programs $<TARGET_FILE:${target}>)
endfunction()

# Links the objects of an existing program once more, for the kit.
function(kit_relink target name)
  kit_program(kit_${target} ${name} $<TARGET_OBJECTS:${target}>)
  get_target_property(libraries ${target} LINK_LIBRARIES)
  target_link_libraries(kit_${target} PRIVATE ${libraries})
  add_dependencies(kit_${target} ${target})
endfunction()

kit_relink(fusejit_cli fusejit)
get_property(device_tests GLOBAL PROPERTY FUSEJIT_DEVICE_TESTS)
if(TARGET cuda_driver_test)
  list(APPEND device_tests cuda_driver_test)
endif()
list(REMOVE_DUPLICATES device_tests)
foreach(test IN LISTS device_tests)
  kit_relink(${test} ${test})
endforeach()

file(GLOB runner_sources CONFIGURE_DEPENDS runner/*.cpp)
kit_program(kit_run kit_run ${runner_sources})
target_link_libraries(kit_run PRIVATE fusejit_os)

file(GLOB probe_sources CONFIGURE_DEPENDS probes/*.cpp)
kit_program(kit_probe kit_probe ${probe_sources})
target_link_libraries(kit_probe PRIVATE fusejit_codegen fusejit_cuda_headers)

foreach(target kit_run kit_probe)
  target_link_libraries(${target} PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
  target_precompile_headers(${target} PRIVATE <fmt/format.h> <nlohmann/json.hpp>)
  fusejit_test_flags(${target})
endforeach()
set_source_files_properties(probes/gpu.cpp probes/speeds.cpp PROPERTIES  # these are timed
  COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)

kit_program(kit_workload kit_workload workload.cpp
  "$<FILTER:$<TARGET_OBJECTS:fusejit_cli>,EXCLUDE,/(agreement|bench|main|profile|run)[.]cpp>")
target_include_directories(kit_workload PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(kit_workload PRIVATE fusejit::jit fmt::fmt nlohmann_json::nlohmann_json)
add_dependencies(kit_workload fusejit_cli)

get_property(programs DIRECTORY PROPERTY kit_programs)
if(FUSEJIT_PYTHON)
  list(APPEND programs $<TARGET_FILE:fusejit_python>)
endif()
add_custom_target(gpu_kit
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/pack.sh ${PROJECT_BINARY_DIR}/fusejit-gpu-kit.tar.gz ${programs}
  VERBATIM)

add_test(NAME gpu_kit COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/kit_test.py
  $<TARGET_FILE:fusejit_sim> ${FUSEJIT_CUDA_LIBRARY_DIR} ${programs})
set_tests_properties(gpu_kit PROPERTIES LABELS cuda)
