add_executable(fusejit_cli agreement.cpp bench.cpp inputs.cpp main.cpp onnx_subject.cpp profile.cpp run.cpp
                           model_subjects.cpp models.cpp subject.cpp workloads.cpp)
target_link_libraries(fusejit_cli PRIVATE fusejit::jit CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
target_include_directories(fusejit_cli PRIVATE ${PROJECT_BINARY_DIR}/layers/frontend)
set_target_properties(fusejit_cli PROPERTIES OUTPUT_NAME fusejit)
target_compile_definitions(fusejit_cli PRIVATE FUSEJIT_VERSION="${PROJECT_VERSION}")
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)  # halves the time that CLI11 takes
