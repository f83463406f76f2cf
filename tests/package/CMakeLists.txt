# An outside project, as a user would write it. check.sh builds it against an installed fusejit.
cmake_minimum_required(VERSION 3.20)
project(user CXX)

find_package(fusejit 0.1 REQUIRED)
add_executable(user user.cpp)
target_link_libraries(user PRIVATE fusejit::jit)
target_compile_options(user PRIVATE -Wall -Wextra -Wpedantic -Werror)
