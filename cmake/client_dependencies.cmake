# Finds all that the client needs, for Freshet's own build and for find_package(freshet).

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)

# Protobuf 22 and later need Abseil, which only their own CMake package knows. Debian's has none.
if(NOT TARGET protobuf::libprotobuf)
  find_package(Protobuf CONFIG QUIET)
  if(NOT Protobuf_FOUND)
    find_package(Protobuf REQUIRED)
  endif()
endif()

if(NOT FRESHET_CORE_ONLY)
  pkg_check_modules(freshet_grpc REQUIRED IMPORTED_TARGET GLOBAL grpc++>=1.51)
endif()
