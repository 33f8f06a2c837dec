find_package(Eigen3 REQUIRED)

freshet_library(freshet_learn
  SOURCES
    adaptive_rule.cc config.cc cross_search.cc crosser.cc encoder.cc encoder_crosses.cc
    explanation.cc facets.cc influence.cc joint_belief.cc lookahead.cc model.cc model_decisions.cc
    model_queries.cc model_settings.cc model_shadow.cc model_state.cc page_scorer.cc
    pricing_rule.cc relevance.cc rule.cc rules.cc slot_index.cc slot_table.cc
  PUBLIC freshet_decide freshet_features freshet_monitor
  PRIVATE Eigen3::Eigen hwy::hwy)
add_subdirectory(steps)
