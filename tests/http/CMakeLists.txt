freshet_test(http_test
  SOURCES json_test.cc port_test.cc
  LIBRARIES freshet_http freshet_json freshet_proto freshet_server freshet_server_process)

# These need Prometheus: on the PATH, or unpacked under the build folder.
set(tools "PATH=${PROJECT_BINARY_DIR}/tools/usr/bin:${PROJECT_BINARY_DIR}/tools/usr/sbin:$ENV{PATH}")
add_test(NAME Prometheus.RulesPassTheirTests
  COMMAND env promtool test rules ${PROJECT_SOURCE_DIR}/deploy/alerts_test.yml)
add_test(NAME Prometheus.ScrapesARealServer
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scrape_test $<TARGET_FILE:freshet> ${PROJECT_SOURCE_DIR}/deploy)
set_tests_properties(Prometheus.RulesPassTheirTests Prometheus.ScrapesARealServer
  PROPERTIES TIMEOUT 300 ENVIRONMENT "${tools}")
