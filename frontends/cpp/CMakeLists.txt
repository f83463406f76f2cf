fusejit_layer(frontend
  SOURCES aliasing.cpp assumptions.cpp bound_calls.cpp compilation.cpp creation.cpp dim.cpp elementwise.cpp
          explain.cpp function.cpp function_base.cpp guest.cpp indexing.cpp invoke.cpp npy.cpp npy_header.cpp op.cpp print.cpp program.cpp
          promotion.cpp report.cpp settings.cpp signature.cpp tensor.cpp tools.cpp
          traced_file.cpp tracer.cpp tree.cpp
          attention.cpp axes.cpp composite.cpp contraction.cpp einsum.cpp gather.cpp joining.cpp linalg.cpp
          losses.cpp nn.cpp norms.cpp reduction.cpp reshape.cpp views.cpp
          pooling.cpp convolution.cpp windows.cpp
          batch_norm.cpp local_response_norm.cpp resampling.cpp resize.cpp
          loop.cpp primitives.cpp scan.cpp transform.cpp
          gradients/grad.cpp gradients/index_rules.cpp gradients/layer_rules.cpp gradients/loop.cpp
          gradients/map_rules.cpp gradients/matmul_rules.cpp gradients/pull_back.cpp
          gradients/reduction_rules.cpp
          training/checks.cpp training/clipping.cpp training/metrics.cpp training/optimizers.cpp
          random.cpp random_permutation.cpp random_stream.cpp random_weights.cpp
          report_json.cpp report_parts.cpp
          profiler/chrome_trace.cpp profiler/profiler.cpp profiler/recorder.cpp profiler/roofline.cpp
          profiler/summary.cpp profiler/table.cpp profiler/watched_call.cpp profiler/watching.cpp
          data/checkpoint.cpp data/checkpoint_file.cpp data/dataset.cpp data/gzip.cpp data/host_access.cpp
          data/idx.cpp data/loader.cpp data/prefetcher.cpp data/safetensors.cpp data/schedule.cpp
          data/strict_json.cpp compiled.cpp export.cpp distributed/buckets.cpp distributed/distributed.cpp
  USES fusejit_runtime_core fusejit_passes fusejit_codegen nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_include_directories(fusejit_frontend PUBLIC include)

# One shared library that exports only the public API, so it can live beside another LLVM.
add_library(fusejit SHARED immortal.cpp
  $<TARGET_OBJECTS:fusejit_frontend> $<TARGET_OBJECTS:fusejit_base>)
add_library(fusejit::jit ALIAS fusejit)
target_link_libraries(fusejit PRIVATE fusejit_runtime_core fusejit_passes fusejit_codegen ZLIB::ZLIB)
target_link_options(fusejit PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--exclude-libs,ALL
  LINKER:--wrap=__cxa_atexit,--wrap=__cxa_thread_atexit
  LINKER:--as-needed,--no-undefined,-z,pack-relative-relocs,-z,nodelete)
target_compile_features(fusejit PUBLIC cxx_std_20)
target_include_directories(fusejit PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/base/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(fusejit PROPERTIES EXPORT_NAME jit VERSION ${PROJECT_VERSION} SOVERSION 0)
