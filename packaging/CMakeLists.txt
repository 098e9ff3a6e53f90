include(GNUInstallDirs)
set(data ${CMAKE_INSTALL_DATADIR}/dagward)

add_custom_command(
  OUTPUT dagward.1.gz
  COMMAND dagward __manual > dagward.1
  COMMAND gzip --force --best --no-name dagward.1
  DEPENDS dagward
  COMMENT "Writing the man page")
add_custom_target(manual ALL DEPENDS dagward.1.gz)
if(DAGWARD_TESTS)
  add_dependencies(e2e_tests manual)
endif()

install(TARGETS dagward dagward-worker dagward-tasks dagward-pod)
install(PROGRAMS ${PROJECT_BINARY_DIR}/dagward-airflow TYPE BIN)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/dagward.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME dagward)
install(FILES config.yaml DESTINATION ${data})
install(PROGRAMS set-up prepare-home DESTINATION ${data})
install(DIRECTORY kubernetes DESTINATION ${data})
install(DIRECTORY ../dags/ DESTINATION ${data}/examples)
install(FILES ../README.md ../CHANGELOG.md TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)

# The units name the programs by their paths, which `--prefix` and CPack choose only as they install.
install(CODE "
  set(folder \"${CMAKE_INSTALL_BINDIR}\")
  set(data \"${data}\")
  set(templates \"${CMAKE_CURRENT_SOURCE_DIR}\")")
install(CODE [[
  get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
  get_filename_component(PROGRAM "${folder}/dagward" ABSOLUTE BASE_DIR "${prefix}")
  get_filename_component(PREPARE_HOME "${data}/prepare-home" ABSOLUTE BASE_DIR "${prefix}")
  set(units "${prefix}/lib/systemd/system")
  foreach(name dagward.service dagward-tasks@.service)
    message(STATUS "Installing: $ENV{DESTDIR}${units}/${name}")
    file(READ "${templates}/${name}.in" text)
    string(REPLACE "<PROGRAM>" "${PROGRAM}" text "${text}")
    string(REPLACE "<PREPARE_HOME>" "${PREPARE_HOME}" text "${text}")
    file(WRITE "$ENV{DESTDIR}${units}/${name}" "${text}")
    file(CHMOD "$ENV{DESTDIR}${units}/${name}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${units}/${name}")
  endforeach()
  # The socket listens even while the daemon is disabled, since 'db restore' and 'doctor' need it too.
  file(MAKE_DIRECTORY "$ENV{DESTDIR}${units}/sockets.target.wants")
  file(CREATE_LINK ../dagward-tasks.socket "$ENV{DESTDIR}${units}/sockets.target.wants/dagward-tasks.socket" SYMBOLIC)]])
install(FILES dagward-tasks.socket DESTINATION lib/systemd/system)

# Only the package writes to /etc, since only dpkg keeps what an operator has changed there.
install(FILES config.yaml DESTINATION /etc/dagward PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ
        COMPONENT conffiles EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} dagward ALL / ${PROJECT_BINARY_DIR} dagward conffiles /)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Dagward maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "runs DAGs of commands, written in YAML, on a schedule")
set(CPACK_PACKAGE_DESCRIPTION "One daemon with a bounded pool of local workers, which keeps runs and cursors
in PostgreSQL. Tasks outlive a restart or an upgrade of the daemon.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The program loads libcurl and libpq itself, so its list of libraries does not name them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "ca-certificates, libcurl4 (>= 7.85), libpq5 (>= 14), passwd, postgresql (>= 14), tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "git (>= 1:2.34), openssh-client, tzdata-legacy")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, podman | docker.io")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
include(CPack)
