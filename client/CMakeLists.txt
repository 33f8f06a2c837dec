freshet_library(freshet_client
  SOURCES batch_stream.cc batch_writer.cc client.cc client_decisions.cc column_builder.cc connection.cc
          model_files.cc to_struct.cc unique_id.cc
  PUBLIC freshet_proto absl::flat_hash_map absl::status absl::statusor absl::time
  PRIVATE absl::cleanup absl::random_random absl::strings absl::synchronization fmt::fmt Threads::Threads)
target_include_directories(freshet_client PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
