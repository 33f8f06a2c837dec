function(package_test name script)
  add_test(NAME Package.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(Package.${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77
    ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER}")
endfunction()

package_test(AnotherProjectCallsAServerThroughTheInstalledClient client_test installed)
package_test(FetchContentNeedsOnlyTheClient client_test fetched)
package_test(TheDebianPackageServesLearnsAndPredicts debian_test)
package_test(ShellsCompleteAndTheManualIsSound reference_test)
package_test(SystemdAcceptsTheUnitAsSafe unit_test)
