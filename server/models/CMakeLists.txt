freshet_library(freshet_models
  SOURCES live_model.cc live_model_admin.cc live_model_copy.cc live_model_shadow.cc registry.cc
          registry_shadows.cc thread_pool.cc
  PUBLIC freshet_store spdlog::spdlog
  PRIVATE absl::strings)
