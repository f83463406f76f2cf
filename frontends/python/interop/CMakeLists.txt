target_sources(fusejit_python PRIVATE
  buffer.cpp dlpack.cpp dlpack_export.cpp foreign.cpp interop.cpp loan.cpp nested.cpp region.cpp
  torch_tensors.cpp)
