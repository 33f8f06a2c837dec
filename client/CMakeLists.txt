freshet_library(freshet_client
  SOURCES batch_stream.cc batch_writer.cc client.cc client_decisions.cc column_builder.cc connection.cc
          model_files.cc to_struct.cc unique_id.cc
  PUBLIC freshet_proto absl::flat_hash_map absl::status absl::statusor absl::time
  PRIVATE absl::cleanup absl::random_random absl::strings absl::synchronization fmt::fmt Threads::Threads)
target_include_directories(freshet_client PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(freshet_client PUBLIC cxx_std_20)
# Its users do not see the repository's root, whose folders have names that theirs may have too.
set_target_properties(freshet_client PROPERTIES
  EXPORT_NAME client INTERFACE_INCLUDE_DIRECTORIES $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
add_library(freshet::client ALIAS freshet_client)

if(FRESHET_INSTALL)
  set(package ${CMAKE_INSTALL_LIBDIR}/cmake/freshet)
  include(CMakePackageConfigHelpers)
  write_basic_package_version_file(freshet-config-version.cmake COMPATIBILITY SameMinorVersion)

  install(TARGETS freshet_client freshet_proto freshet_messages EXPORT freshet-targets
    COMPONENT client INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT freshet-targets NAMESPACE freshet:: DESTINATION ${package} COMPONENT client)
  install(DIRECTORY freshet ${PROJECT_BINARY_DIR}/proto/freshet TYPE INCLUDE COMPONENT client
    FILES_MATCHING PATTERN *.h)
  install(FILES ../cmake/client_dependencies.cmake ../cmake/freshet-config.cmake
                ${CMAKE_CURRENT_BINARY_DIR}/freshet-config-version.cmake
    DESTINATION ${package} COMPONENT client)
endif()
