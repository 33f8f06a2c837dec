find_package(Eigen3 REQUIRED)

target_sources(freshet_learn
  PRIVATE averaged.cc ftrl.cc minibatch.cc quasi_newton.cc second_order.cc sgd.cc)
target_link_libraries(freshet_learn PRIVATE Eigen3::Eigen)
