# find_package(freshet) gives the target freshet::client.

include(${CMAKE_CURRENT_LIST_DIR}/client_dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/freshet-targets.cmake)
