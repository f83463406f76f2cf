# The harness of `./dev bench`. It asserts nothing about speeds.
find_package(Python REQUIRED COMPONENTS Interpreter)
fusejit_test_on_cpu(compare ""
  ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/benchmarks
  FUSEJIT_BUILD_DIR=${PROJECT_BINARY_DIR} FUSEJIT_HAS_CUDA=$<BOOL:${FUSEJIT_HAS_CUDA}>
  ${Python_EXECUTABLE} -m unittest discover -s ${CMAKE_CURRENT_SOURCE_DIR} -p *_test.py)
