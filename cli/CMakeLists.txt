find_package(CLI11 REQUIRED)

freshet_library(freshet_cli_shared
  SOURCES flags.cc output.cc reading.cc
  PUBLIC CLI11::CLI11 freshet_client freshet_features freshet_formats freshet_json)
add_subdirectory(fit)

freshet_program(freshet
  SOURCES
    commands.cc
    decide.cc
    decide_flags.cc
    demo.cc
    demo_report.cc
    main.cc
    model.cc
    observe.cc
    predict.cc
    remote.cc
    replay.cc
    serve.cc
    status.cc
    status_text.cc
  LIBRARIES
    CLI11::CLI11
    freshet_base
    freshet_cli_fit
    freshet_client
    freshet_formats
    freshet_json
    freshet_learn
    freshet_server
    freshet_sim_trials
    spdlog::spdlog
)
target_compile_definitions(freshet PRIVATE FRESHET_VERSION="${PROJECT_VERSION}")
