# lit and FileCheck tests: the dialect, the passes, stored formats and the command line.

add_executable(jit-opt tools/jit_opt.cpp)
target_link_libraries(jit-opt PRIVATE fusejit_passes MLIROptLib LLVMRemarks)

add_executable(run-cached-plan tools/run_cached_plan.cpp)
target_link_libraries(run-cached-plan PRIVATE fusejit_runtime)

set(lit ${LLVM_TOOLS_BINARY_DIR}/lit -sv -j1 -Dbuild=${PROJECT_BINARY_DIR} -Dllvm=${LLVM_TOOLS_BINARY_DIR})
fusejit_test_on_cpu(lit.cpu "" ${lit} ${CMAKE_CURRENT_SOURCE_DIR})
fusejit_test_on_cuda(lit.cuda ${lit} ${CMAKE_CURRENT_SOURCE_DIR}/cli ${CMAKE_CURRENT_SOURCE_DIR}/formats)
