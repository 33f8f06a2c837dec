find_package(Eigen3 REQUIRED)

freshet_test(core_test
  SOURCES canonical_test.cc feature_settings_test.cc features_test.cc found_crosses_test.cc
          forged_state_test.cc learning_test.cc safety_test.cc threads_test.cc
  LIBRARIES freshet_learn Eigen3::Eigen hwy::hwy)

if(NOT FRESHET_SANITIZE)
  freshet_test(allocation_test SOURCES allocation_test.cc LIBRARIES freshet_learn)
endif()
