if(NOT FRESHET_CORE_ONLY)
  # Whatever links this also builds the program that it runs.
  freshet_library(freshet_server_process SOURCES server_process.cc PUBLIC freshet_base)
  target_compile_definitions(freshet_server_process PRIVATE FRESHET_PROGRAM="$<TARGET_FILE:freshet>")
  add_dependencies(freshet_server_process freshet)

  freshet_library(freshet_test_cluster SOURCES fault_run.cc test_cluster.cc
    PUBLIC freshet_client freshet_server_process)
  target_compile_definitions(freshet_test_cluster
    PRIVATE FRESHET_TOOLS="${PROJECT_BINARY_DIR}/tools")
endif()

# The system's comes first, because another on the PATH would not see Debian's packages.
find_program(FRESHET_PYTHON python3 HINTS /usr/bin REQUIRED)

# freshet_python_test(NAME SCRIPT [ARGS ...]) registers a script, which can import servers.py.
function(freshet_python_test name script)
  add_test(NAME ${name} COMMAND ${FRESHET_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT
    "BUILD_FOLDER=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support")
endfunction()
