freshet_library(freshet_decide
  SOURCES decisions.cc decisions_state.cc held_events.cc quote.cc rank.cc
  PUBLIC freshet_features absl::btree)
