# `./dev test` installs Open MPI. Without it these tests fail.
set(mpirun ${PROJECT_SOURCE_DIR}/tests/mpirun.sh)

# Alone it is a job of one rank, as which the GPU kit can run it anywhere.
fusejit_device_test(ranks SOURCES collective_test.cpp training_test.cpp)
target_include_directories(ranks_test PRIVATE ${PROJECT_SOURCE_DIR})
fusejit_test_on_cpu(ranks.two.cpu "" ${mpirun} 2 $<TARGET_FILE:ranks_test>)
fusejit_test_on_cpu(ranks.three.cpu "" ${mpirun} 3 $<TARGET_FILE:ranks_test>)

if(FUSEJIT_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(pytest ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_BINARY_DIR}/site PYTHONDONTWRITEBYTECODE=1
             FUSEJIT_LENET=$<TARGET_FILE:lenet> ${Python_EXECUTABLE} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR})
  fusejit_test_on_cpu(ranks.jobs.cpu "" ${pytest})
endif()

# Always on the simulated GPUs, of which there are two.
function(test_on_two_gpus name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS "cuda;sim" ENVIRONMENT FUSEJIT_DEVICE=cuda
    ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/sim)
endfunction()
if(FUSEJIT_HAS_CUDA)
  test_on_two_gpus(ranks.two.cuda ${mpirun} 2 $<TARGET_FILE:ranks_test>)
  if(FUSEJIT_PYTHON)
    test_on_two_gpus(ranks.jobs.cuda ${pytest})
  endif()
endif()
