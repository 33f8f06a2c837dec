find_package(CLI11 REQUIRED)
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

freshet_library(freshet_bench_tools
  SOURCES click_stream.cc measure.cc vw.cc
  PUBLIC freshet_base freshet_server_process
  PRIVATE freshet_formats)
target_compile_definitions(freshet_bench_tools PRIVATE FRESHET_PROGRAM="$<TARGET_FILE:freshet>")

freshet_program(freshet-bench
  SOURCES bulk_cases.cc busy_cases.cc call_cases.cc call_table.cc decision_call_cases.cc
          http_load.cc jobs.cc load.cc scaling_cases.cc small_calls.cc table.cc target.cc
          cluster_cases.cc decision_cases.cc downsampling_cases.cc file_cases.cc fit_cases.cc
          fit_trial.cc main.cc monitor_cases.cc rule_cases.cc scrape_cases.cc size_cases.cc
          vw_pricing.cc accuracy_cases.cc sharing_cases.cc
  LIBRARIES absl::strings CLI11::CLI11 freshet_bench_tools freshet_client freshet_json
            freshet_monitor_trials freshet_fit_reference freshet_server freshet_sim_trials
            freshet_test_cluster)

freshet_test(bench_tools_test SOURCES tools_test.cc LIBRARIES freshet_bench_tools)

# Every case runs to its end: calls succeed, and the servers learn as many events as are sent.
add_test(NAME Benchmarks.RunAtATinyScale COMMAND freshet-bench all --scale 0.002 --repetitions 1)
set_tests_properties(Benchmarks.RunAtATinyScale PROPERTIES TIMEOUT 300 ENVIRONMENT FRESHET_VW=)
