freshet_library(freshet_base
  SOURCES courtesy.cc fair_lock.cc pages.cc
  PUBLIC absl::status absl::statusor fmt::fmt PkgConfig::xxhash Threads::Threads
  PRIVATE hwy::hwy)
