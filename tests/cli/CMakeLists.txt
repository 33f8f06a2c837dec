freshet_test(cli_test
  SOURCES decide_commands_test.cc file_commands_test.cc model_commands_test.cc status_test.cc
          log_test.cc reference_test.cc same_text_test.cc settings_test.cc
  LIBRARIES freshet_cli freshet_client freshet_server_process)
target_compile_definitions(cli_test PRIVATE FRESHET_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  FRESHET_PROGRAM="$<TARGET_FILE:freshet>")
