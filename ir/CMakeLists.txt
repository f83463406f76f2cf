# What TableGen writes is included as "ir/NAME.inc" from a system folder, which mutes its warnings.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated}/ir)
find_program(MLIR_TBLGEN mlir-tblgen HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

set(outputs)
foreach(part dialect typedef attrdef op)
  foreach(form decls defs)
    set(output ${generated}/ir/${part}_${form}.inc)
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${MLIR_TBLGEN} -gen-${part}-${form} --write-if-changed -I ${LLVM_INCLUDE_DIR}
              ${CMAKE_CURRENT_SOURCE_DIR}/ops.td -I ${CMAKE_CURRENT_SOURCE_DIR} -o ${output}
      DEPENDS dialect.td ops.td)
    list(APPEND outputs ${output})
  endforeach()
endforeach()

fusejit_layer(ir
  SOURCES band.cpp checks.cpp convolution.cpp dialect.cpp dot.cpp fingerprint.cpp graph.cpp index_map.cpp loop.cpp matrix_layout.cpp overlap_add.cpp plain_syntax.cpp
          size_syntax.cpp syntax.cpp verify.cpp verify_kernel.cpp ${outputs}
  USES fusejit_base fusejit_llvm_headers MLIRIR MLIRParser MLIRSideEffectInterfaces)
target_include_directories(fusejit_ir SYSTEM PUBLIC ${generated})
target_precompile_headers(fusejit_ir PRIVATE mlir.h)
