find_package(CLI11 REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(tomlplusplus REQUIRED)

freshet_library(freshet_cli_shared
  SOURCES flags.cc output.cc reading.cc
  PUBLIC CLI11::CLI11 freshet_client freshet_features freshet_formats freshet_json)
add_subdirectory(fit)

# Those that include CLI11 come first, to be compiled as one group.
freshet_library(freshet_cli
  SOURCES
    commands.cc
    decide_flags.cc
    demo.cc
    program.cc
    settings.cc
    completion.cc
    decide.cc
    demo_report.cc
    logging.cc
    manual.cc
    model.cc
    observe.cc
    predict.cc
    remote.cc
    replay.cc
    serve.cc
    status.cc
    status_text.cc
  PRIVATE
    CLI11::CLI11
    freshet_base
    freshet_cli_fit
    freshet_client
    freshet_formats
    freshet_json
    freshet_learn
    freshet_server
    freshet_sim_trials
    freshet_store
    ICU::uc
    spdlog::spdlog
    tomlplusplus::tomlplusplus
)
target_compile_definitions(freshet_cli PRIVATE FRESHET_VERSION="${PROJECT_VERSION}")

freshet_program(freshet SOURCES main.cc LIBRARIES absl::synchronization freshet_cli freshet_server)
