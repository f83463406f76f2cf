# An outside project, as a user would write it. check.sh builds it against an installed fusejit.
cmake_minimum_required(VERSION 3.20)
project(user C CXX)

find_package(fusejit 0.1 REQUIRED)
add_executable(user user.cpp)
target_link_libraries(user PRIVATE fusejit::jit)
target_compile_options(user PRIVATE -Wall -Wextra -Wpedantic -Werror)

add_executable(run_exported ../../examples/run_exported.c)
target_link_libraries(run_exported PRIVATE fusejit::runtime)
target_compile_options(run_exported PRIVATE -std=c99 -Wall -Wextra -Wpedantic -Werror)
