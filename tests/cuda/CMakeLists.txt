set(headers <gmock/gmock.h> <filesystem> <functional> <thread> <fmt/core.h>)

# Right on any GPU, and packed into the kit for real ones.
add_executable(cuda_driver_test client.cpp
  driver/borrow_test.cpp driver/capture_test.cpp driver/context_test.cpp driver/device_test.cpp
  driver/matmul_test.cpp driver/replay_test.cpp driver/spelling_test.cpp driver/stream_test.cpp
  driver/training_test.cpp driver/convolution_test.cpp)
target_link_libraries(cuda_driver_test PRIVATE test_reference test_support fusejit::jit fusejit_cuda_headers)
target_precompile_headers(cuda_driver_test PRIVATE ${headers})
fusejit_test_flags(cuda_driver_test)
fusejit_test_on_cuda(cuda_driver $<TARGET_FILE:cuda_driver_test>)

# What only the simulated GPU can count, fail at or pretend to be.
add_library(fake_cuda_library MODULE simulated/fake_library.cpp)
target_link_libraries(fake_cuda_library PRIVATE fusejit_cuda_headers)
set_target_properties(fake_cuda_library PROPERTIES
  CXX_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(cuda_simulated_test client.cpp
  simulated/failure_test.cpp simulated/fixture.cpp simulated/gpus_test.cpp
  simulated/installation_test.cpp simulated/matmul_test.cpp simulated/traffic_test.cpp
  simulated/kernel_traffic_test.cpp simulated/staging_test.cpp simulated/fallback_test.cpp
  simulated/graph_test.cpp simulated/window_traffic_test.cpp)
target_link_libraries(cuda_simulated_test PRIVATE test_support fusejit::jit fusejit_cuda_headers)
target_compile_definitions(cuda_simulated_test PRIVATE
  FAKE_LIBRARY="$<TARGET_FILE:fake_cuda_library>" COMMAND_LINE="$<TARGET_FILE:fusejit_cli>")
target_precompile_headers(cuda_simulated_test PRIVATE ${headers})
fusejit_test_flags(cuda_simulated_test)
add_dependencies(cuda_simulated_test fake_cuda_library fusejit_cli fusejit_sim)
add_test(NAME cuda_simulated COMMAND cuda_simulated_test)
set_tests_properties(cuda_simulated PROPERTIES
  LABELS "cuda;sim"
  ENVIRONMENT FUSEJIT_DEVICE=cuda
  ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:fusejit_sim>)

# The generator, below the public API. Only WideIndex needs a GPU.
add_executable(cuda_codegen_test codegen/cubin_test.cpp codegen/index_test.cpp codegen/lower.cpp
  codegen/spill_test.cpp)
target_link_libraries(cuda_codegen_test PRIVATE test_support fusejit_frontend)
target_precompile_headers(cuda_codegen_test PRIVATE ${headers} ${PROJECT_SOURCE_DIR}/ir/mlir.h)
fusejit_test_flags(cuda_codegen_test)
add_test(NAME cuda_codegen COMMAND cuda_codegen_test --gtest_filter=-WideIndex.*)
set_tests_properties(cuda_codegen PROPERTIES LABELS cuda ENVIRONMENT FUSEJIT_DEVICE=cpu)
fusejit_test_on_cuda(cuda_wide_index $<TARGET_FILE:cuda_codegen_test> --gtest_filter=WideIndex.*)
