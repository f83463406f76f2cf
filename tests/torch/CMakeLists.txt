# `./dev test` installs requirements.txt into build/models.
set(FUSEJIT_MODELS_PYTHON ${PROJECT_BINARY_DIR}/models/bin/python CACHE FILEPATH
    "A Python that has tests/torch/requirements.txt")
set(pytest ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_BINARY_DIR}/site
           ${FUSEJIT_MODELS_PYTHON} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR})
fusejit_test_on_cpu(torch.cpu "" ${pytest})
fusejit_test_on_cuda(torch.cuda ${pytest})
