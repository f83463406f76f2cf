fusejit_layer(base
  SOURCES device.cpp dtypes.cpp float_mode.cpp map_kind.cpp scalar.cpp size.cpp size_text.cpp
  USES fmt::fmt)
target_include_directories(fusejit_base PUBLIC include)
