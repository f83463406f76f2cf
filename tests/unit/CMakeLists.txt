# Tests of parts that the public API cannot reach.
set(sources limits_test.cpp pool_test.cpp size_test.cpp thread_pool_test.cpp threads_test.cpp)

add_executable(unit_test ${sources} index_map_test.cpp)
target_link_libraries(unit_test PRIVATE fusejit_runtime_core fusejit_ir GTest::gtest_main)
fusejit_test_flags(unit_test)
fusejit_test_on_cpu(unit "" unit_test)
fusejit_sanitized_test(unit SOURCES ${sources})

# The stand-ins come first on the link line, so this is what a build without the toolkit links.
add_executable(cpu_only_test cpu_only_test.cpp
  ${PROJECT_SOURCE_DIR}/runtime/cuda/absent.cpp ${PROJECT_SOURCE_DIR}/codegen/cuda/absent.cpp)
target_link_libraries(cpu_only_test PRIVATE fusejit_frontend test_support)
fusejit_test_flags(cpu_only_test)
fusejit_test_on_cpu(cpu_only "" cpu_only_test)
