# freshet_messages holds the messages that the core uses; freshet_proto adds the service.

set(out ${CMAKE_CURRENT_BINARY_DIR})

function(generate name)
  cmake_parse_arguments(ARG "GRPC" "" "" ${ARGN})
  set(stem ${out}/freshet/v1/${name})
  set(outputs ${stem}.pb.cc ${stem}.pb.h)
  set(flags --cpp_out=${out})
  if(ARG_GRPC)
    list(APPEND outputs ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
    list(APPEND flags --grpc_out=${out} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN})
  endif()
  add_custom_command(OUTPUT ${outputs}
    COMMAND protobuf::protoc -I${CMAKE_CURRENT_SOURCE_DIR} ${flags} freshet/v1/${name}.proto
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS freshet/v1/${name}.proto)
endfunction()

add_library(freshet_messages STATIC)
foreach(name config convergence decisions events explain)
  generate(${name})
  target_sources(freshet_messages PRIVATE ${out}/freshet/v1/${name}.pb.cc)
endforeach()
target_include_directories(freshet_messages SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
target_link_libraries(freshet_messages PUBLIC protobuf::libprotobuf)

if(NOT FRESHET_CORE_ONLY)
  find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)
  generate(freshet GRPC)
  add_library(freshet_proto STATIC
    ${out}/freshet/v1/freshet.pb.cc ${out}/freshet/v1/freshet.grpc.pb.cc)
  target_link_libraries(freshet_proto PUBLIC freshet_messages PkgConfig::freshet_grpc)
endif()
