# Each file runs in the Python that has Airflow, which scripts/test installs.
file(GLOB test_files CONFIGURE_DEPENDS test_*.py)
set(python ${PROJECT_SOURCE_DIR}/build-airflow/bin/python)
foreach(file IN LISTS test_files)
  get_filename_component(name ${file} NAME_WE)
  string(REPLACE test_ Airflow. test ${name})
  add_test(NAME ${test} COMMAND sh -c [[test -x "$0" || exit 77; exec "$0" -B -m unittest -v "$1"]] ${python} ${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${test} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77 ENVIRONMENT
                       TESTED_DAGWARD=$<TARGET_FILE:dagward>)
endforeach()
