# lit and FileCheck tests: the dialect, the passes, stored formats and the command line.

add_executable(jit-opt tools/jit_opt.cpp)
target_link_libraries(jit-opt PRIVATE fusejit_passes MLIROptLib LLVMRemarks)

add_executable(run-cached-plan tools/run_cached_plan.cpp)
target_link_libraries(run-cached-plan PRIVATE fusejit_runtime_core)

set(lit ${LLVM_TOOLS_BINARY_DIR}/lit -sv -j1 -Dbuild=${PROJECT_BINARY_DIR} -Dllvm=${LLVM_TOOLS_BINARY_DIR})
if(FUSEJIT_HAS_NVTX)
  add_library(nvtx_tool MODULE tools/nvtx_tool.cpp)
  target_link_libraries(nvtx_tool PRIVATE fusejit_cuda_headers)
  list(APPEND lit -Dnvtx_tool=$<TARGET_FILE:nvtx_tool>)
endif()
fusejit_test_on_cpu(lit.cpu "" ${lit} ${CMAKE_CURRENT_SOURCE_DIR})
fusejit_test_on_cuda(lit.cuda ${lit} ${CMAKE_CURRENT_SOURCE_DIR}/cli ${CMAKE_CURRENT_SOURCE_DIR}/formats)
