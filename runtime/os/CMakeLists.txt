fusejit_layer(os
  SOURCES files.cpp library.cpp limits.cpp memory.cpp mutex.cpp replace.cpp threads.cpp
  USES fusejit_base Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(library.cpp PROPERTIES
  COMPILE_DEFINITIONS FUSEJIT_CUDA_LIBRARY_DIR="${FUSEJIT_CUDA_LIBRARY_DIR}")
