foreach(example poly shapes dense embedding)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE fusejit::jit)
endforeach()
