if(NOT FRESHET_CORE_ONLY)
  # Whatever links this also builds the program that it runs.
  freshet_library(freshet_server_process SOURCES server_process.cc PUBLIC freshet_base)
  target_compile_definitions(freshet_server_process PRIVATE FRESHET_PROGRAM="$<TARGET_FILE:freshet>")
  add_dependencies(freshet_server_process freshet)
endif()
