freshet_test(store_test
  SOURCES copy_test.cc damage_test.cc decisions_test.cc failure_test.cc memory_file_system.cc
          registry_test.cc restart_test.cc samples.cc saved_test.cc test_store.cc tracking.cc
  LIBRARIES freshet_models)
target_compile_definitions(store_test PRIVATE FRESHET_SAVED_FILES="${CMAKE_CURRENT_SOURCE_DIR}/saved")
