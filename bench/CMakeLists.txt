find_package(CLI11 REQUIRED)
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

freshet_library(freshet_bench_tools
  SOURCES click_stream.cc measure.cc vw.cc
  PUBLIC freshet_base freshet_server_process
  PRIVATE freshet_formats)

freshet_program(freshet-bench
  SOURCES call_cases.cc file_cases.cc load.cc main.cc size_cases.cc stream_cases.cc target.cc
          http_cases.cc monitor_cases.cc fit_cases.cc fit_trial.cc rule_cases.cc
          decision_cases.cc vw_pricing.cc cluster_cases.cc small_calls.cc
  LIBRARIES absl::strings CLI11::CLI11 freshet_bench_tools freshet_client freshet_json
            freshet_monitor_trials freshet_fit_reference freshet_server freshet_sim_trials
            freshet_test_cluster)

freshet_test(bench_tools_test SOURCES tools_test.cc LIBRARIES freshet_bench_tools)

# Every case runs to its end: calls succeed, and the servers learn as many events as are sent.
add_test(NAME Benchmarks.RunAtATinyScale COMMAND freshet-bench all --scale 0.002 --repetitions 1)
set_tests_properties(Benchmarks.RunAtATinyScale PROPERTIES TIMEOUT 300 ENVIRONMENT FRESHET_VW=)
