if(WIN32)
  set(sources windows.cpp)
else()
  set(sources files.cpp library.cpp limits.cpp memory.cpp replace.cpp threads.cpp)
endif()
fusejit_layer(os SOURCES mutex.cpp ${sources} USES fusejit_base Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(library.cpp PROPERTIES
  COMPILE_DEFINITIONS FUSEJIT_CUDA_LIBRARY_DIR="${FUSEJIT_CUDA_LIBRARY_DIR}")
