find_file(CHART_JS javascript/chart.js/chart.min.js PATH_SUFFIXES share REQUIRED)
find_file(CHART_JS_LICENCE doc/libjs-chart.js/copyright PATH_SUFFIXES share REQUIRED)
# The folder is watched, since with CONFIGURE_DEPENDS `ninja -n` never finds the build up to date.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page)
file(GLOB page page/*.css page/*.html page/*.js page/*.svg)

add_custom_command(OUTPUT files.cc
  COMMAND ${CMAKE_COMMAND} "-DFILES=${page};${CHART_JS};${CHART_JS_LICENCE}" -DOUTPUT=files.cc
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${page} ${CHART_JS} ${CHART_JS_LICENCE}
  VERBATIM)
freshet_library(freshet_dashboard SOURCES files.cc)
