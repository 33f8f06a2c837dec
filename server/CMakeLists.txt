find_package(Boost 1.74 REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(simdjson REQUIRED)
find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)
find_library(GRPC_REFLECTION grpc++_reflection REQUIRED)

# gRPC serves health checks but does not describe them, which reflection needs.
find_path(GRPC_PROTOS grpc/health/v1/health.proto PATH_SUFFIXES share/grpc-proto REQUIRED)
set(health ${CMAKE_CURRENT_BINARY_DIR}/grpc/health/v1/health.pb.cc)
add_custom_command(OUTPUT ${health}
  COMMAND protobuf::protoc -I${GRPC_PROTOS} --cpp_out=. grpc/health/v1/health.proto)
add_library(freshet_health OBJECT ${health})
target_include_directories(freshet_health SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(freshet_health PRIVATE protobuf::libprotobuf)

add_subdirectory(cluster)
add_subdirectory(dashboard)

freshet_library(freshet_json
  SOURCES json_reader.cc json_writer.cc
  PUBLIC freshet_base protobuf::libprotobuf
  PRIVATE absl::flat_hash_set absl::strings simdjson::simdjson)

freshet_library(freshet_http
  SOURCES http/listener.cc http/message.cc http/other_sites.cc
  PUBLIC freshet_base
  PRIVATE absl::strings Boost::headers freshet_json OpenSSL::SSL)

freshet_library(freshet_server
  SOURCES access.cc backend.cc cluster_handlers.cc convergence_handlers.cc decision_handlers.cc
          declared_models.cc dispatch.cc event_handlers.cc explain_handlers.cc forwarding.cc
          model_handlers.cc shadow_handlers.cc grpc_service.cc library_logs.cc observe_stream.cc
          peers.cc placement.cc server.cc transfer_streams.cc watch_stream.cc http/routes.cc
          metrics/exposition.cc
  PUBLIC freshet_base freshet_messages
  PRIVATE freshet_cluster freshet_models freshet_proto ${GRPC_REFLECTION} OpenSSL::Crypto absl::strings
          freshet_dashboard freshet_http freshet_json ${PROMETHEUS_CORE})
target_link_libraries(freshet_server INTERFACE $<TARGET_OBJECTS:freshet_health>)
add_dependencies(freshet_server freshet_health)
if(TARGET absl::log_initialize)
  target_link_libraries(freshet_server PRIVATE absl::log_globals absl::log_initialize absl::log_sink_registry)
endif()
