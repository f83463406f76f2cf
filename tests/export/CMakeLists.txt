fusejit_device_test(export SOURCES c_api_test.cpp damage_test.cpp save_test.cpp)
target_link_libraries(export_test PRIVATE fusejit::runtime ${XXHASH_LIBRARY})
