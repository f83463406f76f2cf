foreach(example poly shapes dense embedding mnist_mlp deep_mlp lenet)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE fusejit::jit)
endforeach()

add_executable(run_exported run_exported.c)
target_link_libraries(run_exported PRIVATE fusejit::runtime)
