add_executable(targets targets.cpp
  "$<FILTER:$<TARGET_OBJECTS:fusejit_cli>,EXCLUDE,/(agreement|bench|main|profile|run)[.]cpp>")
add_dependencies(targets fusejit_cli)
target_include_directories(targets PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(targets PRIVATE fusejit::jit fmt::fmt Threads::Threads)
target_compile_definitions(targets PRIVATE FUSEJIT_HAS_CUDA=$<BOOL:${FUSEJIT_HAS_CUDA}>)
target_compile_options(targets PRIVATE -march=native)  # for the copy and the FMA peak

add_executable(bench_worker worker.cpp
  "$<FILTER:$<TARGET_OBJECTS:fusejit_cli>,EXCLUDE,/(agreement|bench|main|profile|run)[.]cpp>")
add_dependencies(bench_worker fusejit_cli)
target_include_directories(bench_worker PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(bench_worker PRIVATE fusejit::jit fmt::fmt Threads::Threads)
target_compile_definitions(bench_worker PRIVATE FUSEJIT_VERSION="${PROJECT_VERSION}")
target_compile_options(bench_worker PRIVATE -march=native)  # for the floor

add_executable(ranks ranks.cpp
  "$<FILTER:$<TARGET_OBJECTS:fusejit_cli>,INCLUDE,/models[.]cpp>")
add_dependencies(ranks fusejit_cli)
target_include_directories(ranks PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(ranks PRIVATE fusejit::jit fmt::fmt)

add_executable(sweep sweep.cpp)
target_link_libraries(sweep PRIVATE fusejit::jit fmt::fmt)

add_executable(device_sweep device_sweep.cpp)
target_link_libraries(device_sweep PRIVATE fusejit::jit fmt::fmt)

add_executable(matmul matmul.cpp)
target_link_libraries(matmul PRIVATE fusejit::jit fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(matmul PRIVATE -march=native)  # for the FMA peak
