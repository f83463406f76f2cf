fusejit_device_test(layers SOURCES
  pool_reference.cpp pooling_sweep_test.cpp pooling_test.cpp short_rows_test.cpp
  convolution_error_test.cpp convolution_gradient_test.cpp convolution_test.cpp
  batch_norm_test.cpp local_response_norm_test.cpp resize_test.cpp setup_test.cpp
  attention_band_test.cpp attention_reference.cpp attention_test.cpp transformer_test.cpp
)
target_link_libraries(layers_test PRIVATE test_reference)
