fusejit_layer(codegen
  SOURCES build_plan.cpp builder.cpp generate.cpp kernel.cpp lower_cast.cpp lower_kernel.cpp
          lower_map.cpp
          cpu/cpu_generator.cpp cpu/emit_kernel.cpp cpu/link.cpp cpu/machine.cpp cpu/memory.cpp
          cpu/spell.cpp cpu/tiling.cpp cpu/vector_math.cpp
          cuda/cuda_generator.cpp cuda/emit_kernel.cpp cuda/spell.cpp
  USES fusejit_ir fusejit_plan fusejit_os LLVMX86CodeGen LLVMX86Desc LLVMX86Info LLVMJITLink)
target_precompile_headers(fusejit_codegen PRIVATE ${PROJECT_SOURCE_DIR}/ir/mlir.h <llvm/IR/IRBuilder.h>)

if(FUSEJIT_HAS_CUDA)
  target_sources(fusejit_codegen PRIVATE cuda/nvrtc.cpp)
  set_source_files_properties(cuda/nvrtc.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  target_link_libraries(fusejit_codegen PRIVATE fusejit_cuda_headers)
else()
  target_sources(fusejit_codegen PRIVATE cuda/absent.cpp)
endif()
