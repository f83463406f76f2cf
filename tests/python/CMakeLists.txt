# `./dev test` installs requirements.txt into the Python that the package is built for.
find_package(Python REQUIRED COMPONENTS Interpreter)
set(pytest ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_BINARY_DIR}/site PYTHONDONTWRITEBYTECODE=1
           FUSEJIT_LENET=$<TARGET_FILE:lenet>
           ${Python_EXECUTABLE} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR})
fusejit_test_on_cpu(python.cpu "" ${pytest})
fusejit_test_on_cuda(python.cuda ${pytest})
fusejit_test_on_cpu(python.package ""
  ${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh ${PROJECT_BINARY_DIR} ${Python_EXECUTABLE})
