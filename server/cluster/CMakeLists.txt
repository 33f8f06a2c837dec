add_custom_command(OUTPUT messages.pb.cc messages.pb.h
  COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR} --cpp_out=${PROJECT_BINARY_DIR}
          server/cluster/messages.proto
  DEPENDS messages.proto)
add_library(freshet_cluster_messages STATIC messages.pb.cc)
target_include_directories(freshet_cluster_messages SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(freshet_cluster_messages PUBLIC protobuf::libprotobuf)

pkg_check_modules(nats IMPORTED_TARGET libnats>=3.4)
if(nats_FOUND)
  set(broker broker.cc nats_connect.cc)
  set(nats PkgConfig::nats)
else()
  message(WARNING "libnats was not found, so `freshet serve --nats` will not work")
  set(broker no_broker.cc)
endif()

freshet_library(freshet_cluster
  SOURCES ${broker} blobs.cc copies.cc leases.cc members.cc node.cc stream_journal.cc
          stream_store.cc streams.cc tail.cc trimmer.cc
  PUBLIC freshet_models freshet_cluster_messages absl::flat_hash_map absl::flat_hash_set
  PRIVATE ${nats} absl::strings absl::time)
