add_subdirectory(os)
add_subdirectory(plan)

fusejit_layer(runtime
  SOURCES array.cpp backend.cpp binding.cpp disk_cache.cpp executable.cpp pool.cpp settings.cpp
          timings.cpp cpu/cpu_backend.cpp cpu/image.cpp cpu/processor.cpp cpu/thread_pool.cpp
  USES fusejit_os fusejit_plan ${XXHASH_LIBRARY})

if(FUSEJIT_HAS_CUDA)
  target_sources(fusejit_runtime PRIVATE
    cuda/context.cpp cuda/cuda_backend.cpp cuda/devices.cpp cuda/driver.cpp cuda/graph_holds.cpp
    cuda/step_timer.cpp cuda/timeline.cpp)
  target_link_libraries(fusejit_runtime PRIVATE fusejit_cuda_headers)
else()
  target_sources(fusejit_runtime PRIVATE cuda/absent.cpp)
endif()
