freshet_library(freshet_cli_fit
  SOURCES commands.cc files.cc fit.cc plot.cc reports.cc
  PUBLIC freshet_cli_shared freshet_fit
  PRIVATE freshet_store)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  freshet_program(freshet-mpi SOURCES mpi_main.cc LIBRARIES freshet_cli_fit MPI::MPI_CXX)
endif()
