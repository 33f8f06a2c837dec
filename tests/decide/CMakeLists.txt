freshet_test(decide_test
  SOURCES feedback_test.cc pricing_test.cc ranking_test.cc
  LIBRARIES freshet_learn freshet_sim)
