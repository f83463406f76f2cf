add_subdirectory(os)
add_subdirectory(plan)

fusejit_layer(runtime_core
  SOURCES array.cpp backend.cpp binding.cpp disk_cache.cpp executable.cpp index_checks.cpp pool.cpp sequence.cpp settings.cpp
          setup.cpp temporaries.cpp timings.cpp cpu/cpu_backend.cpp cpu/image.cpp cpu/processor.cpp cpu/thread_pool.cpp
          cpu/matmul/blocking.cpp cpu/matmul/matmul.cpp cpu/matmul/packed.cpp
          cpu/matmul/blocks.cpp cpu/matmul/patch_runs.cpp cpu/matmul/patches.cpp cpu/matmul/spread.cpp
          cpu/matmul/band_layout.cpp cpu/matmul/band_product.cpp cpu/matmul/bands.cpp
          cpu/matmul/zero_columns.cpp
          cpu/matmul/routines.cpp cpu/matmul/task.cpp
          direct_outputs.cpp loaded_plan.cpp exported/choice.cpp exported/file.cpp
          ranks/host_transfers.cpp ranks/joint_step.cpp ranks/launcher.cpp ranks/mpi.cpp ranks/overlap.cpp
          ranks/world.cpp profiling/cpu_peaks.cpp
  USES fusejit_os fusejit_plan ${XXHASH_LIBRARY})

if(FUSEJIT_HAS_CUDA)
  target_sources(fusejit_runtime_core PRIVATE
    cuda/algorithm.cpp cuda/context.cpp cuda/cublaslt.cpp cuda/cuda_backend.cpp cuda/devices.cpp
    cuda/driver.cpp cuda/graph_holds.cpp cuda/matmuls.cpp cuda/report_pool.cpp cuda/step_timer.cpp
    cuda/staging.cpp cuda/timeline.cpp cuda/verdicts.cpp
    cuda/code.cpp cuda/graph.cpp cuda/graph_cache.cpp cuda/launches.cpp cuda/variants.cpp
    cuda/launch_timer.cpp cuda/communicator.cpp cuda/nccl.cpp)
  target_link_libraries(fusejit_runtime_core PRIVATE fusejit_cuda_headers)
else()
  target_sources(fusejit_runtime_core PRIVATE cuda/absent.cpp)
endif()

if(FUSEJIT_HAS_NVTX)
  target_sources(fusejit_runtime_core PRIVATE profiling/nvtx.cpp)
else()
  target_sources(fusejit_runtime_core PRIVATE profiling/no_nvtx.cpp)
endif()
