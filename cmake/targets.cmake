# How every Freshet target is declared.

add_library(freshet_warnings INTERFACE)
target_compile_options(freshet_warnings INTERFACE -Wall -Wextra $<$<BOOL:${FRESHET_WERROR}>:-Werror>)

# A target's files are compiled several at a time, since most of the work is in the headers that they
# share. So names in their unnamed namespaces must differ. Highway's files include themselves, once
# for each instruction set, and so must stay apart.
function(freshet_join_sources name)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ${FRESHET_UNITY} UNITY_BUILD_BATCH_SIZE 12)
  get_target_property(sources ${name} SOURCES)
  foreach(source IN LISTS sources)
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${source})
      file(STRINGS ${source} includes_itself REGEX "foreach_target\\.h")
      if(includes_itself)
        set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
      endif()
    endif()
  endforeach()
endfunction()

# freshet_library(NAME SOURCES ... [PUBLIC libraries ...] [PRIVATE libraries ...])
# Headers are included by their path from the repository's root.
function(freshet_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  freshet_join_sources(${name})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARG_PUBLIC}
    PRIVATE ${ARG_PRIVATE} $<BUILD_INTERFACE:freshet_warnings>)
endfunction()

# freshet_program(NAME SOURCES ... LIBRARIES ...) leaves the program in the build folder's root.
function(freshet_program name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  freshet_join_sources(${name})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} freshet_warnings)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

# freshet_test(NAME SOURCES ... LIBRARIES ...) registers each GoogleTest case with CTest.
# RapidCheck's seed is fixed, so a failure repeats.
function(freshet_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  freshet_join_sources(${name})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE -O1)
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} GTest::gmock_main rapidcheck)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST
    PROPERTIES TIMEOUT 300 ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()
