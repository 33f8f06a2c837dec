freshet_test(client_test
  SOURCES batch_writer_test.cc client_test.cc column_builder_test.cc decisions_test.cc shadow_test.cc
  LIBRARIES freshet_sim_trials freshet_client freshet_server_process)
