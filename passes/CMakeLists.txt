fusejit_layer(passes
  SOURCES cse.cpp dead_code.cpp fold.cpp fuse.cpp fusion_planner.cpp fusion_rules.cpp pipeline.cpp
          simplify.cpp
  USES fusejit_ir)
target_precompile_headers(fusejit_passes REUSE_FROM fusejit_ir)
