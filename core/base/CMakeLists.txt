add_library(freshet_base INTERFACE)
target_include_directories(freshet_base INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(freshet_base INTERFACE absl::status absl::statusor fmt::fmt Threads::Threads)
