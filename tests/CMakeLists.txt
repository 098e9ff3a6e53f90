find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
dagward_compile_folders_whole(test_support)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_support PUBLIC dagward_crontab dagward_daemon GTest::gmock)
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}" BINARY_DIR="${PROJECT_BINARY_DIR}")
target_precompile_headers(test_support PRIVATE <gmock/gmock.h> <gtest/gtest.h> <nlohmann/json.hpp> <fmt/format.h>
                                               <filesystem> <expected> <random>)
# Tests take twice as long to compile if they are optimised, and only the simulation gains from it.
target_compile_options(test_support PUBLIC -O0)
set_source_files_properties(simulation/auditor.cpp simulation/limits.cpp simulation/pipelines.cpp simulation/world.cpp
                            simulation/retries.cpp simulation/since.cpp simulation/work_done.cpp simulation/people.cpp
                            simulation/calls.cpp simulation/fake_runner.cpp support/memory_store.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_PRECOMPILE_HEADERS ON)
add_custom_command(TARGET test_support POST_BUILD COMMAND ${CMAKE_COMMAND} -E rm -rf ${PROJECT_BINARY_DIR}/test-cluster)

function(dagward_test_program name)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE test_support GTest::gmock_main)
  target_precompile_headers(${name} REUSE_FROM test_support)
  dagward_compile_folders_whole(${name})
endfunction()

function(dagward_tests name)
  dagward_test_program(${name} ${ARGN})
  gtest_discover_tests(${name} TEST_FILTER "-*Idle*" DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600)
  # The daemon watches each folder on the way to its DAGs, so other tests' files would wake it.
  gtest_discover_tests(${name} TEST_FILTER "*Idle*" DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600 RUN_SERIAL ON
                       TEST_LIST ${name}_IDLE_TESTS)
endfunction()

dagward_tests(unit_tests model os schedule dagfile crontab engine logscan worker store alert api daemon simulation
              kubernetes)
add_dependencies(unit_tests dagward-pod)
dagward_tests(e2e_tests e2e)

# It is loaded into the daemon, to make a file or a user lookup hang.
add_library(hanging_calls MODULE preload/hanging_calls.cpp)
target_link_libraries(hanging_calls PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(hanging_calls PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(e2e_tests dagward hanging_calls)

add_subdirectory(ui)
add_subdirectory(airflow)

dagward_test_program(pod_tests pods)
add_dependencies(pod_tests dagward)
set(cluster_folder ${PROJECT_BINARY_DIR}/kubernetes-cluster)
set(on_cluster TIMEOUT 600 FIXTURES_REQUIRED cluster ENVIRONMENT DAGWARD_TEST_CLUSTER=${cluster_folder})
gtest_discover_tests(pod_tests TEST_FILTER "-*Alone.*" DISCOVERY_TIMEOUT 60 PROPERTIES ${on_cluster})
gtest_discover_tests(pod_tests TEST_FILTER "*Alone.*" DISCOVERY_TIMEOUT 60 PROPERTIES ${on_cluster} RUN_SERIAL ON)
get_property(page_tests DIRECTORY ui PROPERTY TESTS)
get_property(airflow_tests DIRECTORY airflow PROPERTY TESTS)
configure_file(kubernetes/cluster.cmake.in cluster.cmake @ONLY)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/cluster.cmake)
