freshet_library(freshet_fit_reference SOURCES reference.cc PUBLIC freshet_formats)

freshet_test(fit_test SOURCES rules_test.cc solvers_test.cc LIBRARIES freshet_fit)

if(NOT FRESHET_CORE_ONLY)
  freshet_test(fit_command_test
    SOURCES command_test.cc
    LIBRARIES freshet_client freshet_fit_reference freshet_server_process)
  if(TARGET freshet-mpi)
    add_dependencies(fit_command_test freshet-mpi)
    target_compile_definitions(fit_command_test
      PRIVATE FRESHET_MPI_PROGRAM="$<TARGET_FILE:freshet-mpi>")
  endif()
endif()
