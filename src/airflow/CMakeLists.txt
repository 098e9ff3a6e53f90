# The program is a zip file of the Python package, behind a shell script that starts the user's Python on it.
file(GLOB_RECURSE python_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py)
set(program ${PROJECT_BINARY_DIR}/dagward-airflow)
set(archive ${CMAKE_CURRENT_BINARY_DIR}/package.zip)
add_custom_command(
  OUTPUT ${program}
  COMMAND ${CMAKE_COMMAND} -E tar cf ${archive} --format=zip --mtime=2000-01-01 ${python_files}
  COMMAND cat start.sh ${archive} > ${archive}.draft
  COMMAND chmod 755 ${archive}.draft
  COMMAND mv ${archive}.draft ${program}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS start.sh ${python_files}
  COMMENT "Packing dagward-airflow")
add_custom_target(airflow_program DEPENDS ${program})
