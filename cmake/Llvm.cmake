# Finds LLVM and MLIR 22, to be linked statically, and defines fusejit_llvm_headers.

find_program(LLVM_CONFIG NAMES llvm-config-22 llvm-config REQUIRED)
execute_process(COMMAND ${LLVM_CONFIG} --prefix
                OUTPUT_VARIABLE llvm_prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(MLIR 22.1 REQUIRED CONFIG HINTS ${llvm_prefix})

# Debian's MLIR archives depend on the shared libLLVM. Beside static components it would register
# everything twice and abort at start.
foreach(target IN LISTS MLIR_EXPORTED_TARGETS LLVM_AVAILABLE_LIBS)
  if(TARGET ${target})
    get_target_property(libraries ${target} INTERFACE_LINK_LIBRARIES)
    if(libraries)
      list(TRANSFORM libraries REPLACE "^LLVM$" "LLVMSupport")
      list(FILTER libraries EXCLUDE REGEX "Polly|z3")
      set_target_properties(${target} PROPERTIES INTERFACE_LINK_LIBRARIES "${libraries}")
    endif()
  endif()
endforeach()

add_library(fusejit_llvm_headers INTERFACE)
target_include_directories(fusejit_llvm_headers SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
