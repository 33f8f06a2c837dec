find_package(CLI11 REQUIRED)

freshet_program(freshet-bench
  SOURCES
    call_cases.cc
    click_stream.cc
    file_cases.cc
    load.cc
    main.cc
    measure.cc
    size_cases.cc
    stream_cases.cc
    target.cc
    vw.cc
  LIBRARIES
    absl::strings
    CLI11::CLI11
    freshet_base
    freshet_client
    freshet_formats
    freshet_server_process
)
