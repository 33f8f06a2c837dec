# A project of a user's, which finds the installed client or, given FRESHET_SOURCE, builds it.
cmake_minimum_required(VERSION 3.22)
project(shop LANGUAGES CXX)

if(FRESHET_SOURCE)
  include(FetchContent)
  FetchContent_Declare(freshet SOURCE_DIR ${FRESHET_SOURCE})
  FetchContent_MakeAvailable(freshet)
else()
  find_package(freshet 0.1 REQUIRED)
endif()

add_executable(shop shop.cc)
target_link_libraries(shop PRIVATE freshet::client)
