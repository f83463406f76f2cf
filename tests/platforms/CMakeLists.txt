# `./dev test` installs the cross compilers and the emulators. Without them these tests fail.
find_package(Python REQUIRED COMPONENTS Interpreter)
foreach(platform windows aarch64 x86_levels)
  fusejit_test_on_cpu(platforms.${platform} ""
    ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_BINARY_DIR}/site PYTHONDONTWRITEBYTECODE=1
    FUSEJIT_BUILD=${PROJECT_BINARY_DIR} FUSEJIT_HAS_CUDA=${FUSEJIT_HAS_CUDA}
    ${Python_EXECUTABLE} -m pytest -q --tb=short ${CMAKE_CURRENT_SOURCE_DIR}/test_${platform}.py)
endforeach()
