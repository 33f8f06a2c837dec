find_package(OpenSSL REQUIRED)
find_library(GRPC_REFLECTION grpc++_reflection REQUIRED)

freshet_library(freshet_server
  SOURCES access.cc backend.cc event_handlers.cc grpc_service.cc model_handlers.cc
          observe_stream.cc server.cc transfer_streams.cc watch_stream.cc
  PUBLIC freshet_base
  PRIVATE freshet_models freshet_proto ${GRPC_REFLECTION} OpenSSL::Crypto absl::strings)
