target_sources(fusejit_onnx PRIVATE
  activations.cpp attention.cpp common.cpp convolutions.cpp creation.cpp elementwise.cpp geometry.cpp
  indexing.cpp losses.cpp matmuls.cpp normalizations.cpp pools.cpp quantization.cpp reductions.cpp
  resampling.cpp resizing.cpp shapes.cpp slicing.cpp)
