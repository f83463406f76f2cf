fusejit_layer(plan SOURCES encoding.cpp text.cpp USES fusejit_base cereal::cereal)
