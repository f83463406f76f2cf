fusejit_layer(plan SOURCES encoding.cpp grid.cpp text.cpp USES fusejit_base cereal::cereal)
