# The component "program" is what `cmake --install` and the Debian package share. Only the package
# has "service", whose paths are Debian's. The client installs itself.

set(out ${CMAKE_CURRENT_BINARY_DIR})
set(data ${CMAKE_INSTALL_DATADIR})

install(TARGETS freshet COMPONENT program)
install(DIRECTORY ../proto/freshet DESTINATION ${data}/freshet/proto COMPONENT program)

# The program describes itself, so it must run here.
if(CMAKE_CROSSCOMPILING)
  add_custom_target(freshet_manuals)
else()
  add_custom_command(OUTPUT freshet.1.gz freshet.bash _freshet freshet.fish
    COMMAND freshet manual > freshet.1
    COMMAND gzip -9nf freshet.1
    COMMAND freshet completion bash > freshet.bash
    COMMAND freshet completion zsh > _freshet
    COMMAND freshet completion fish > freshet.fish
    DEPENDS freshet)
  add_custom_target(freshet_manuals ALL DEPENDS freshet.1.gz)

  install(FILES ${out}/freshet.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT program)
  install(FILES ${out}/freshet.bash DESTINATION ${data}/bash-completion/completions RENAME freshet
    COMPONENT program)
  install(FILES ${out}/freshet.fish DESTINATION ${data}/fish/vendor_completions.d COMPONENT program)
  # Debian's zsh looks in one folder under /usr, and in another under /usr/local.
  install(FILES ${out}/_freshet DESTINATION ${data}/zsh/site-functions COMPONENT zsh)
  install(FILES ${out}/_freshet DESTINATION ${data}/zsh/vendor-completions
    COMPONENT service EXCLUDE_FROM_ALL)
endif()

install(FILES freshet.service DESTINATION lib/systemd/system COMPONENT service EXCLUDE_FROM_ALL)
install(FILES freshet.toml DESTINATION /etc/freshet COMPONENT service EXCLUDE_FROM_ALL)
install(FILES debian/copyright DESTINATION ${data}/doc/freshet COMPONENT service EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS
  "${PROJECT_BINARY_DIR};freshet;program;/" "${PROJECT_BINARY_DIR};freshet;service;/")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Freshet authors <freshet@localhost>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "server that keeps logistic-regression models live")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"Freshet learns from each event that a backend sends, and answers with the
probability of yes, the most profitable price or the best order of results.
This package has the server, its systemd unit and the command line.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "init-system-helpers (>= 1.54), passwd")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst postrm prerm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
