fusejit_layer(passes
  SOURCES choose_layouts.cpp convolution_blocks.cpp convolution_cuts.cpp expand_convolutions.cpp patches.cpp
          cse.cpp dead_code.cpp element.cpp fold.cpp fuse.cpp fusion_legality.cpp fusion_planner.cpp
          fusion_rules.cpp guard_bounds.cpp kernel_writer.cpp pipeline.cpp precedence.cpp simplify.cpp
          simplify_structure.cpp split_reductions.cpp pack_broadcasts.cpp
          expand_small_matmuls.cpp fixed_values.cpp split_off_setup.cpp
          band_precedence.cpp form_bands.cpp scores.cpp
  USES fusejit_ir)
target_precompile_headers(fusejit_passes REUSE_FROM fusejit_ir)
