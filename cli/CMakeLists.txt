find_package(CLI11 REQUIRED)

freshet_program(freshet
  SOURCES
    commands.cc
    flags.cc
    main.cc
    model.cc
    observe.cc
    output.cc
    predict.cc
    remote.cc
    replay.cc
    serve.cc
    status.cc
    status_text.cc
  LIBRARIES
    CLI11::CLI11
    freshet_base
    freshet_client
    freshet_formats
    freshet_json
    freshet_learn
    freshet_server
    spdlog::spdlog
)
target_compile_definitions(freshet PRIVATE FRESHET_VERSION="${PROJECT_VERSION}")
