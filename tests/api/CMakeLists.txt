set(sources
  cache_test.cpp creation_test.cpp dump_test.cpp embedding_test.cpp error_test.cpp fusion_test.cpp
  indexing_test.cpp npy_test.cpp program_test.cpp report_test.cpp sizes_test.cpp tensor_test.cpp
  threads_test.cpp trace_test.cpp)
fusejit_device_test(api SOURCES ${sources} exit_test.cpp large_test.cpp)
fusejit_sanitized_test(api CUDA SOURCES ${sources})
