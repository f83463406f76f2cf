file(GLOB sim_sources CONFIGURE_DEPENDS
  *.cpp cublaslt/*.cpp driver/*.cpp interpreter/*.cpp memory/*.cpp nccl/*.cpp ptx/*.cpp)
add_library(fusejit_sim SHARED ${sim_sources})
target_include_directories(fusejit_sim PRIVATE ..)
target_link_libraries(fusejit_sim PRIVATE fusejit_cuda_headers fmt::fmt Threads::Threads)

# Like a real driver it is never instrumented. The version script alone decides what is exported,
# and the library stays loaded so that its check at exit sees the whole run.
set(sim_exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_compile_options(fusejit_sim PRIVATE -fno-sanitize=all -fvisibility=default)
target_link_options(fusejit_sim PRIVATE -fno-sanitize=all
  LINKER:--version-script=${sim_exports},-Bsymbolic,-z,nodelete,-z,defs)
set_target_properties(fusejit_sim PROPERTIES
  OUTPUT_NAME cuda
  SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/sim
  LINK_DEPENDS ${sim_exports}
  CXX_VISIBILITY_PRESET default)
# The same library stands in for cuBLASLt and NCCL.
add_custom_command(TARGET fusejit_sim POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink libcuda.so.1 ${CMAKE_BINARY_DIR}/sim/libcublasLt.so.13
  COMMAND ${CMAKE_COMMAND} -E create_symlink libcuda.so.1 ${CMAKE_BINARY_DIR}/sim/libnccl.so.2)

file(GLOB sim_test_sources CONFIGURE_DEPENDS tests/*.cpp)
add_executable(sim_test ${sim_test_sources})
target_include_directories(sim_test PRIVATE ..)
target_link_libraries(sim_test PRIVATE fusejit_sim fusejit_cuda_headers ${FUSEJIT_NVRTC_LIBRARY}
  fmt::fmt GTest::gmock GTest::gtest_main Threads::Threads ${CMAKE_DL_LIBS})

# NVRTC looks for its built-ins library by name.
cmake_path(GET FUSEJIT_NVRTC_LIBRARY PARENT_PATH sim_nvrtc_directory)
add_test(NAME sim_test COMMAND sim_test)
set_tests_properties(sim_test PROPERTIES
  LABELS sim
  ENVIRONMENT LD_LIBRARY_PATH=${CMAKE_BINARY_DIR}/sim:${sim_nvrtc_directory})
