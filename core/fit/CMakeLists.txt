find_package(Eigen3 REQUIRED)

freshet_library(freshet_fit
  SOURCES
    choose.cc dataset.cc descent.cc dual_free.cc extrapolator.cc group.cc names.cc nsync.cc problem.cc sampler.cc
    share.cc solve.cc sparse_matrix.cc stochastic.cc studies.cc team.cc warm_start.cc
  PUBLIC freshet_formats freshet_learn
  PRIVATE absl::flat_hash_map Eigen3::Eigen)
