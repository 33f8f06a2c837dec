freshet_library(freshet_learn
  SOURCES adaptive_rule.cc config.cc encoder.cc model.cc model_state.cc rule.cc rules.cc
          slot_index.cc slot_table.cc
  PUBLIC freshet_features freshet_monitor
  PRIVATE hwy::hwy)
add_subdirectory(steps)
