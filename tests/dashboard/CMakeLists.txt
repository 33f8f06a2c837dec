find_package(Python3 REQUIRED)

foreach(name dashboard demo)
  add_test(NAME ${name}_test
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py -v)
  set_tests_properties(${name}_test
    PROPERTIES TIMEOUT 600 ENVIRONMENT FRESHET=$<TARGET_FILE:freshet>)
endforeach()
