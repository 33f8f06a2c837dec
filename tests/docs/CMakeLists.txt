set(page ${PROJECT_SOURCE_DIR}/docs/client.md)
set(here ${CMAKE_CURRENT_SOURCE_DIR})
add_custom_command(OUTPUT snippets.cc
  COMMAND ${FRESHET_PYTHON} -B ${here}/write_snippets.py ${page} ${here}/snippets.cc.in snippets.cc
  DEPENDS ${page} markdown.py snippets.cc.in write_snippets.py)
add_executable(docs_snippets ${CMAKE_CURRENT_BINARY_DIR}/snippets.cc)
target_compile_options(docs_snippets PRIVATE -O0 -Werror=unused-result)
target_link_libraries(docs_snippets PRIVATE freshet_client)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs)
file(GLOB pages ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(page IN LISTS pages)
  get_filename_component(name ${page} NAME_WE)
  freshet_python_test(Docs.${name} docs_test.py ${page})
endforeach()
freshet_python_test(Docs.Links links_test.py ${PROJECT_SOURCE_DIR}/CHANGELOG.md ${pages})
