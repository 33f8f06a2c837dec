freshet_test(server_test
  SOURCES calls_test.cc guards_test.cc
  LIBRARIES freshet_proto freshet_server_process)
