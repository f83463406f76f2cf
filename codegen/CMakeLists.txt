fusejit_layer(codegen
  SOURCES addressing.cpp build_plan.cpp builder.cpp generate.cpp in_place.cpp kernel.cpp lower_cast.cpp lower_convolution.cpp lower_kernel.cpp
          loop_nest.cpp lower_band.cpp lower_map.cpp lower_matmul.cpp schedule.cpp summary.cpp
          cpu/cpu_generator.cpp cpu/emit_kernel.cpp cpu/link.cpp cpu/machine.cpp cpu/memory.cpp
          cpu/accumulator.cpp cpu/body.cpp cpu/columns.cpp cpu/control_flow.cpp cpu/dataflow.cpp
          cpu/frame.cpp cpu/kept_values.cpp cpu/lane_by_lane.cpp cpu/masks.cpp cpu/pass_gate.cpp cpu/pieces.cpp cpu/pointwise.cpp
          cpu/random_bits.cpp cpu/reciprocals.cpp cpu/rows.cpp cpu/strips.cpp cpu/tiles.cpp cpu/transpose.cpp
          cpu/find_short_rows.cpp cpu/short_rows.cpp cpu/spell.cpp cpu/tiling.cpp cpu/vector_math.cpp cpu/vector_math_f64.cpp
          cpu/matmul/packing.cpp cpu/matmul/plan_matmuls.cpp cpu/matmul/products.cpp
          cpu/matmul/registers.cpp cpu/matmul/routine_builder.cpp
          cuda/batch.cpp cuda/batch_memory.cpp cuda/emit_pointwise.cpp cuda/emit_rows.cpp
          cuda/emit_scatter.cpp cuda/emit_tiles.cpp cuda/function.cpp cuda/kept_values.cpp
          cuda/packing.cpp cuda/prelude.cpp cuda/survey.cpp cuda/team.cpp cuda/unroll_rows.cpp
          cuda/cuda_generator.cpp cuda/epilogue.cpp cuda/emit_kernel.cpp cuda/spell.cpp
  USES fusejit_ir fusejit_plan fusejit_os LLVMX86CodeGen LLVMX86Desc LLVMX86Info
       LLVMAArch64CodeGen LLVMAArch64Desc LLVMAArch64Info LLVMJITLink)
target_precompile_headers(fusejit_codegen PRIVATE ${PROJECT_SOURCE_DIR}/ir/mlir.h <llvm/IR/IRBuilder.h>)

if(FUSEJIT_HAS_CUDA)
  target_sources(fusejit_codegen PRIVATE cuda/nvrtc.cpp)
  set_source_files_properties(cuda/nvrtc.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  target_link_libraries(fusejit_codegen PRIVATE fusejit_cuda_headers)
else()
  target_sources(fusejit_codegen PRIVATE cuda/absent.cpp)
endif()
